"""PyTorch as it is commonly used: nn.Embedding with sparse gradients, in eager mode.

Timed: the training loop alone. The ids are already numbered and in memory, and the table is
already allocated and initialised.

Differs from Scull: rows are not shuffled, first-order weights start at random, and deepfm has no
first-order weights for dense values.
"""

import torch
from arrays import load_rows
from torch import Tensor, nn
from torch_training import make_adam, make_tower, train_epoch
from workload import EMBEDDING_STD, SEED, SPARSE_LR, THREADS, parse_command, print_result


def main() -> None:
    data, model = parse_command(__doc__, ["fm", "deepfm", "dnn"])
    torch.set_num_threads(THREADS)
    torch.manual_seed(SEED)
    rows = load_rows(data)
    table = nn.Embedding(rows.id_count, model.row_width, sparse=True)
    nn.init.normal_(table.weight, std=EMBEDDING_STD)
    tower = make_tower(model)

    def logits_of(ids: Tensor, dense: Tensor) -> Tensor:
        found = table(ids)
        vectors = found[..., : model.dim] if model.first_order else found
        inputs = torch.cat([vectors.flatten(1), dense], dim=1) if model.hidden else dense
        logits = tower(inputs).squeeze(1)
        if model.first_order:
            logits = logits + found[..., model.dim].sum(dim=1)
        if model.pairwise:
            twice_pairs = vectors.sum(dim=1).square() - vectors.square().sum(dim=1)
            logits = logits + twice_pairs.sum(dim=1) / 2
        return logits

    optimizers = [torch.optim.Adagrad(table.parameters(), lr=SPARSE_LR), make_adam(tower)]
    seconds, logloss = train_epoch(rows, logits_of, optimizers)
    print_result(torch.__version__, len(rows.labels), seconds, logloss)


if __name__ == "__main__":
    main()
