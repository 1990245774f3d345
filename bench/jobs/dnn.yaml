# Narrow embeddings under the tower of PaddlePaddle's CTR-DNN, so this times matrix products.
# The rows are in Criteo's layout. Name their file with --set data.train=FILE.
# The peers take their copy of these settings from ../peers/workload.py: change both together.
data:
  columns: [label, I1..I13, C1..C26]
  label: label
features:
  - {columns: [I1..I13], as: dense, transform: log1p}
  - {columns: [C1..C26], as: id}
model: {type: dnn, dim: 10, hidden: [400, 400, 400]}
optimizer:
  sparse: {type: adagrad, lr: 0.05}
  dense: {type: adam, lr: 0.001}
train: {epochs: 1, batch: 1024, seed: 1}
