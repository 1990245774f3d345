"""Vowpal Wabbit's logistic regression with FTRL, on 2^24 hashed weights.

Timed: one pass over the rows in its own text format, from creating the learner to finishing it.
Parsing counts, as it does for Scull; converting the rows and starting Python do not.

Differs from Scull: it updates after every row, keeps its own FTRL defaults, uses FTRL for dense
values too, does not shuffle, and lets ids collide.
"""

import math
import string
import time
from pathlib import Path

import vowpalwabbit
from cache import prepared
from workload import DENSE_COLUMNS, parse_command, print_result


def to_example(line: str) -> str:
    cells = line.rstrip("\r\n").split("\t")
    words = ["1" if cells[0] == "1" else "-1", "|i"]
    for column, count in enumerate(cells[1 : 1 + DENSE_COLUMNS]):
        if count:
            words.append(f"{column}:{math.log1p(max(0.0, float(count))):.3f}")
    # A letter tells the columns apart; a namespace for each would be more text to parse.
    words.append("|c")
    words += map(str.__add__, string.ascii_lowercase, cells[1 + DENSE_COLUMNS :])
    return " ".join(words) + "\n"


def write_examples(data: Path, folder: Path) -> None:
    with data.open() as lines, (folder / "rows.vw").open("w") as examples:
        examples.writelines(map(to_example, lines))


def main() -> None:
    data, _ = parse_command(__doc__, ["lr"])
    examples = prepared(data, "vw", write_examples) / "rows.vw"
    # Counting also brings the file into the page cache, so that the disk is not timed.
    with examples.open("rb") as lines:
        rows = sum(1 for _ in lines)
    options = ["--ftrl", "--loss_function=logistic", "--bit_precision=24", "--quiet"]

    start = time.perf_counter()
    # Given a data file, the constructor runs the whole pass.
    learner = vowpalwabbit.Workspace(arg_list=["--data", str(examples), *options])
    total_loss = learner.get_sum_loss()
    learner.finish()
    seconds = time.perf_counter() - start
    print_result(vowpalwabbit.__version__, rows, seconds, total_loss / rows)


if __name__ == "__main__":
    main()
