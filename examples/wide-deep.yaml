# Wide & Deep on the same log, with the options that keep a large model in check.
#   scull train examples/wide-deep.yaml --set data.train=clicks.tsv
data:
  columns: [label, I1..I13, C1..C26]
  label: label
features:
  - {columns: [I1..I13], as: bucket} # counts as ids, on a logarithmic scale
  - {columns: [C1..C26], as: id}
model: {type: wide_deep, dim: 16, hidden: [256, 128], dropout: 0.1, batch_norm: true}
optimizer:
  sparse: {type: rowwise_adagrad, lr: 0.03, weight_decay: 1.0e-6}
  dense:
    type: adam
    lr: 0.002
    schedule: {type: cosine, warmup_steps: 20, steps: 1000, end_factor: 0.1}
  clip_norm: 5
train: {epochs: 1, batch: 2048}
