"""The list of peers, and how each is run from the environment that install-peers made."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .process import RunError, run
from .scull import BENCH, BUILD, JOBS
from .series import Sample

# Huge pages for the tables, and freed tensors kept in the heap instead of faulted in at each step.
TUNED_MALLOC = {
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"
    f":glibc.malloc.mmap_threshold={32 << 20}:glibc.malloc.trim_threshold={1 << 30}"
}


@dataclass(frozen=True)
class Peer:
    name: str  # its script is peers/run_NAME.py
    title: str
    venv: str
    jobs: tuple[str, ...]
    environment: Mapping[str, str] = field(default_factory=dict, hash=False)

    @property
    def python(self) -> Path:
        return Path(os.environ.get("SCULL_PEERS") or BUILD / "peers") / self.venv / "bin/python"

    @property
    def installed(self) -> bool:
        return self.python.exists()

    def train(self, job: str, data: Path) -> Sample:
        if not self.installed:
            raise RunError(f"not installed; run bench/install-peers {self.name}")
        script = BENCH / "peers" / f"run_{self.name}.py"
        command = [str(self.python), str(script), str(data), job]
        return Sample(**run(command, self.environment).result())


PEERS = (
    Peer("vw", "Vowpal Wabbit", "vw", ("lr",)),
    Peer("pytorch", "PyTorch", "torch", ("fm", "deepfm", "dnn")),
    Peer("fbgemm", "FBGEMM", "torch", JOBS, TUNED_MALLOC),
    Peer("paddle", "PaddlePaddle", "paddle", JOBS, TUNED_MALLOC),
)
