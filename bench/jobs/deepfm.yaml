# The tables of fm under a small tower, so neither look-ups nor matrix products dominate.
# The rows are in Criteo's layout. Name their file with --set data.train=FILE.
# The peers take their copy of these settings from ../peers/workload.py: change both together.
data:
  columns: [label, I1..I13, C1..C26]
  label: label
features:
  - {columns: [I1..I13], as: dense, transform: log1p}
  - {columns: [C1..C26], as: id}
model: {type: deepfm, dim: 16, hidden: [128, 64]}
optimizer:
  sparse: {type: adagrad, lr: 0.05}
  dense: {type: adam, lr: 0.001}
train: {epochs: 1, batch: 1024, seed: 1}
