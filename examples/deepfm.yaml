# DeepFM on a click log in Criteo's layout, such as `scull synth` writes.
#   scull train examples/deepfm.yaml --set data.train=clicks.tsv
data:
  columns: [label, I1..I13, C1..C26] # the file has no header
  label: label
features:
  - {columns: [I1..I13], as: dense, transform: log1p}
  - {columns: [C1..C26], as: id}
model: {type: deepfm, dim: 8, hidden: [64, 32]}
optimizer:
  sparse: {type: adagrad, lr: 0.03}
  dense: {type: adam, lr: 0.002}
train: {epochs: 1, batch: 1024}
