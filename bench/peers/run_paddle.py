"""PaddlePaddle's parameter-server mode: one server and one worker of two threads, on loopback.

Timed: train_from_dataset and the flush of its last gradients. The rows are already parsed and in
memory (InMemoryDataset), and both processes are running. The server's table grows on the clock,
as Scull's does.

Differs from Scull: training is asynchronous, and the worker merges about a dozen batches of
gradients into each update, so the loss falls later. Its Adagrads have other formulas (see
paddle_model.py), and lr uses one too, for the server has no FTRL. Rows are not shuffled, and deepfm
has no first-order weights for dense values.

The worker also listens, from port 8500 up, on the address of the machine's host name. Paddle does
that by itself.
"""

import contextlib
import multiprocessing
import os
import socket
import sys
import tempfile
import time
from multiprocessing.connection import Connection, wait
from pathlib import Path

import numpy as np
import paddle
from arrays import load_rows
from cache import prepared
from paddle import Tensor, static
from paddle.distributed import fleet
from paddle_model import build_logits, declare_inputs, table_settings, track_loss
from workload import (
    BATCH,
    DENSE_COLUMNS,
    DENSE_LR,
    ID_COLUMNS,
    MODELS,
    SEED,
    THREADS,
    Model,
    parse_command,
    print_result,
)


def write_slots(data: Path, folder: Path) -> None:
    """Writes the MultiSlot format, a count before each slot's values, in a file per thread."""
    rows = load_rows(data)
    line = f"1 %d {DENSE_COLUMNS}{' %.4f' * DENSE_COLUMNS} {ID_COLUMNS}{' %d' * ID_COLUMNS}"
    # Paddle drops id 0 as padding.
    cells = np.column_stack([rows.labels, rows.dense, rows.ids + 1])
    for number, part in enumerate(np.array_split(cells, THREADS)):
        np.savetxt(folder / f"part-{number}", part, fmt=line)


def join_cluster(role: str, port: int, model: Model) -> tuple[list[Tensor], Tensor]:
    """Builds this process's share of the program; returns its inputs and its loss totals."""
    # Paddle chatters on standard output, which is kept for the result.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    os.environ.update(
        TRAINING_ROLE=role,
        POD_IP="127.0.0.1",
        PADDLE_PORT=str(port),
        PADDLE_PSERVERS_IP_PORT_LIST=f"127.0.0.1:{port}",
        PADDLE_TRAINERS_NUM="1",
        PADDLE_TRAINER_ID="0",
        CPU_NUM=str(THREADS),
    )
    paddle.enable_static()
    paddle.seed(SEED)
    fleet.init()
    label, dense, ids = inputs = declare_inputs()
    logits = build_logits(model, dense, ids)
    loss = paddle.nn.functional.binary_cross_entropy_with_logits(logits, label)
    totals = track_loss(loss)
    strategy = fleet.DistributedStrategy()
    strategy.a_sync = True
    strategy.sparse_table_configs = table_settings(model)
    fleet.distributed_optimizer(paddle.optimizer.Adam(DENSE_LR), strategy).minimize(loss)
    return inputs, totals


def serve(port: int, model: Model) -> None:
    join_cluster("PSERVER", port, model)
    fleet.init_server()
    fleet.run_server()


def work(port: int, model: Model, slots: Path, results: Connection) -> None:
    inputs, totals = join_cluster("TRAINER", port, model)
    executor = static.Executor(paddle.CPUPlace())
    executor.run(static.default_startup_program())
    fleet.init_worker()
    dataset = paddle.distributed.InMemoryDataset()
    dataset.init(batch_size=BATCH, thread_num=THREADS, use_var=inputs, pipe_command="cat")
    dataset.set_filelist(sorted(map(str, slots.iterdir())))
    dataset.load_into_memory()
    rows = dataset.get_memory_data_size()

    start = time.perf_counter()
    executor.train_from_dataset(static.default_main_program(), dataset)
    seconds = time.perf_counter() - start
    loss_sum, batches = np.array(static.global_scope().find_var(totals.name).get_tensor())
    results.send((int(rows), seconds, float(loss_sum / batches)))
    fleet.stop_worker()


def enable_mkl_avx2_on_amd() -> None:
    """Paddle's old MKL runs slow code on AMD unless told otherwise; this doubles dnn's rate."""
    processor = Path("/proc/cpuinfo").read_text().split()
    if "AuthenticAMD" in processor and "avx2" in processor:
        os.environ["MKL_DEBUG_CPU_TYPE"] = "5"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def main() -> None:
    data, model = parse_command(__doc__, list(MODELS))
    if not hasattr(paddle.base.core, "DistFleetWrapper"):
        sys.exit(f"this build of PaddlePaddle {paddle.__version__} has no parameter server")
    slots = prepared(data, "paddle", write_slots)
    enable_mkl_avx2_on_amd()
    port = free_port()
    context = multiprocessing.get_context("spawn")
    results, worker_end = context.Pipe(duplex=False)
    server = context.Process(target=serve, args=(port, model))
    worker = context.Process(target=work, args=(port, model, slots, worker_end))
    with contextlib.ExitStack() as cleanup:
        # The worker leaves files in its working directory.
        scratch = cleanup.enter_context(tempfile.TemporaryDirectory())
        cleanup.enter_context(contextlib.chdir(scratch))
        for process in (server, worker):
            process.start()
            cleanup.callback(process.join)
            cleanup.callback(process.kill)
        # Either process would wait forever for the other, so the first exit ends the run.
        wait([results, server.sentinel, worker.sentinel])
        if not results.poll():
            sys.exit(f"Paddle's {'server' if worker.is_alive() else 'worker'} exited early")
        print_result(paddle.__version__, *results.recv())


if __name__ == "__main__":
    main()
