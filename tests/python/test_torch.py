"""scull.torch.Embedding against torch.nn.Embedding, in this process and on pservers."""

import copy
import io
import signal
import socket
import subprocess
import threading

import numpy as np
import pytest
from conftest import BINARY

import scull

torch = pytest.importorskip("torch", reason="it needs PyTorch (python3-torch)")

from scull.torch import Embedding  # noqa: E402

ROWS, DIM = 50, 6

# Sparse rows are updated only when they are looked up, so PyTorch's optimizers must be sparse too.
OPTIMIZERS = {
    "sgd": ({"lr": 0.1}, torch.optim.SGD),
    "adagrad": ({"lr": 0.1}, torch.optim.Adagrad),
    "adam": ({"lr": 0.01, "eps": 1e-12}, torch.optim.SparseAdam),
}


class Pservers:
    """Daemons that serve tables only, on free ports of loopback."""

    def __init__(self, folder, count=2, options=()):
        sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
        self.addresses = [f"127.0.0.1:{s.getsockname()[1]}" for s in sockets]
        for s in sockets:
            s.close()
        self.folder, self.processes = folder, {}
        (folder / "token").write_text("secret\n")
        self.reach = {"pservers": self.addresses, "token_file": folder / "token", "timeout": 60}
        self.command = [BINARY, "pserver", "--tables-only", "--threads=1", *options]
        self.command += [f"--out={folder}/out", f"--token-file={folder}/token"]
        self.command += ["--pservers=" + ",".join(self.addresses)]
        for rank in range(count):
            self.start(rank)

    def start(self, rank):
        self.processes[rank] = subprocess.Popen([*self.command, f"--rank={rank}"])

    def stop(self, rank, how=signal.SIGTERM):
        self.processes[rank].send_signal(how)
        return self.processes[rank].wait(60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for rank in self.processes:
            self.stop(rank, signal.SIGKILL)


@pytest.fixture(scope="module")
def pservers(tmp_path_factory):
    with Pservers(tmp_path_factory.mktemp("pservers")) as running:
        yield running


@pytest.fixture(params=["local", "pservers"])
def place(request):
    return request.getfixturevalue("pservers").reach if request.param == "pservers" else {}


def learn(embedding, keys):
    (embedding(torch.as_tensor(keys)) - 1).square().sum().backward()
    embedding.step()


def same_state(a, b):
    return a.keys() == b.keys() and all(torch.equal(a[name], b[name]) for name in a)


@pytest.mark.parametrize("kind", OPTIMIZERS)
def test_it_matches_pytorch_over_20_steps(place, kind):
    """Each step has two backward passes, of two look-ups each, and a new learning rate."""
    torch.manual_seed(1)
    settings, make = OPTIMIZERS[kind]
    theirs = torch.nn.Embedding(ROWS, DIM, padding_idx=0, sparse=True)
    ours = Embedding.from_pretrained(
        kind, theirs.weight, optimizer={"type": kind, **settings}, padding_idx=0, **place
    )
    head = torch.nn.Linear(DIM, 1)
    heads = {theirs: head, ours: copy.deepcopy(head)}
    sparse = make(list(theirs.parameters()), **settings)
    dense = torch.optim.SGD([p for h in heads.values() for p in h.parameters()], lr=0.1)
    for step in range(20):
        for _ in range(2):
            items, seen = torch.randint(ROWS, (8,)), torch.randint(ROWS, (8, 3))
            labels = torch.rand(8, 1)
            losses = [
                (top(table(items) * table(seen).mean(1)) - labels).square().mean()
                for table, top in heads.items()
            ]
            assert abs(losses[0] - losses[1]) < 1e-5
            sum(losses).backward()
        ours.lr = sparse.param_groups[0]["lr"] = settings["lr"] * 0.95**step
        for optimizer in (ours, sparse, dense):
            optimizer.step()
            optimizer.zero_grad()
        torch.testing.assert_close(ours.rows()[1], theirs.weight, rtol=0, atol=1e-5)


def test_only_a_step_adds_rows(place):
    table = Embedding("unknown", DIM, std=0.5, **place)
    keys = torch.tensor([-1, 2**63 - 1, -(2**63), 0, *range(10**12, 10**12 + 500)])
    first = table(keys).detach()
    assert 0.45 < first.std() < 0.55
    assert torch.equal(first, Embedding("unknown", DIM, std=0.5)(keys.numpy().astype(np.uint64)))
    assert not torch.equal(first, Embedding("other", DIM, std=0.5)(keys))
    assert not table.eval()(keys).any()
    with torch.no_grad():
        assert not table.train()(keys).requires_grad
    table(keys).sum().backward()
    table.zero_grad()
    table.step()
    assert table.num_embeddings == 0
    assert table(torch.zeros(0, 3, dtype=torch.int32)).shape == (0, 3, DIM)

    table(keys[:3]).sum().backward()
    table.step()  # Adagrad's first is as long as its rate
    assert table.num_embeddings == 3
    torch.testing.assert_close(table.eval()(keys[:3]), first[:3] - 0.05)
    assert not table.requires_grad_(False)(keys).requires_grad


def test_a_saved_state_goes_on_as_the_original(place):
    original = torch.nn.Sequential(Embedding("saved", DIM, optimizer={"type": "adam"}))
    learn(original[0], [1, 2, -3])
    file = io.BytesIO()
    torch.save(original.state_dict(), file)
    loaded = torch.nn.Sequential(Embedding("saved", DIM, optimizer={"type": "adam"}, **place))
    learn(loaded[0], [9])
    loaded.load_state_dict(torch.load(io.BytesIO(file.getvalue())))
    copied = copy.deepcopy(original)
    for model in (original, loaded, copied):
        learn(model[0], [2, 4])
    assert same_state(loaded.state_dict(), original.state_dict())
    assert same_state(copied.state_dict(), original.state_dict())
    assert original.state_dict()["0.keys"].tolist() == [-3, 1, 2, 4]


def test_a_step_may_be_larger_than_a_message(pservers):
    keys = torch.arange(23)  # whole rows of 768 KB, of which a message takes 21
    options = {"optimizer": {"type": "adam"}}
    tables = [Embedding("wide", 65536, **options, **place) for place in ({}, pservers.reach)]
    for table in tables:
        learn(table, keys)
    assert same_state(tables[0].state_dict(), tables[1].state_dict())
    assert tables[1].state_dict()["steps"] == 1


def test_bad_input_changes_nothing(place):
    table = Embedding("careful", DIM, **place)
    learn(table, [1, 2])
    before = table.state_dict()
    (table(torch.arange(40)) * torch.arange(40).log().view(-1, 1)).sum().backward()
    with pytest.raises(scull.InvalidError, match="not finite"):
        table.step()
    with pytest.raises(scull.InvalidError, match="expected integers"):
        table(torch.zeros(1))
    with pytest.raises(scull.InvalidError, match=r"expected \[n\] and \[n, 6\]"):
        table.set_rows([1], torch.zeros(1, 5))
    with pytest.raises(RuntimeError, match=r"optimizer \[0, 0\]; expected .*\[n, 6\]"):
        table.load_state_dict(Embedding("careful", DIM, optimizer={"type": "sgd"}).state_dict())
    as_wide = Embedding("careful", 2 * DIM, optimizer={"type": "sgd"})  # as its whole rows
    with pytest.raises(RuntimeError, match=r"weight \[0, 12\]; expected .*\[n, 6\]"):
        table.load_state_dict(as_wide.state_dict())
    assert same_state(table.state_dict(), before)


def test_keys_may_be_unsigned():
    table = Embedding("hashes", DIM, padding_idx=2**64 - 1)
    rows = table([2**64 - 1, 2**64 - 2, -2])
    assert not rows[0].any() and rows[1].all() and torch.equal(rows[1], rows[2])
    with pytest.raises(scull.InvalidError, match="more than 64 bits"):
        table([2**64])


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"optimizer": {"type": "adagrd"}}, "optimizer.type: found 'adagrd'"),
        ({"tokenfile": "x"}, "did you mean 'token_file'"),
        ({"timeout": 1}, "it needs 'pservers'"),
        ({"pservers": "unix:/x"}, "expected HOST:PORT"),
    ],
)
def test_wrong_settings(options, cause):
    with pytest.raises(scull.InvalidError, match=cause):
        Embedding("x", DIM, **options)


def test_pservers_refuse_what_does_not_fit(pservers, tmp_path):
    reach = pservers.reach
    Embedding("taken", DIM, **reach)
    assert Embedding("taken", DIM, optimizer={"lr": 0.5}, **reach).lr == 0.5
    (tmp_path / "token").write_text("another")
    for change, cause in [
        ({"seed": 2}, "has 'seed: 1', not 'seed: 2'"),
        ({"pservers": pservers.addresses[::-1]}, "in the order of their ranks"),
        ({"pservers": pservers.addresses[:1]}, "called as 0 of 1"),
        ({"token_file": tmp_path / "token"}, "refused the token"),
    ]:
        with pytest.raises(scull.InvalidError, match=cause):
            Embedding("taken", DIM, **reach | change)
    with pytest.raises(scull.InvalidError, match="only a pserver with --out"):
        Embedding("taken", DIM).save()


def test_rows_outlast_a_stop_and_a_kill_is_noticed(tmp_path):
    with Pservers(tmp_path) as running:
        local = Embedding("users", DIM)
        remote = Embedding("users", DIM, **running.reach)
        empty = Embedding("empty", 1, **running.reach)
        for table in (local, remote):
            learn(table, range(100))
        assert running.stop(1) == 128 + signal.SIGTERM
        threading.Timer(0.1, running.start, [1]).start()
        for table in (remote, local):
            learn(table, range(50, 150))
        assert same_state(remote.state_dict(), local.state_dict()) and empty.num_embeddings == 0

        remote.save()
        for _ in range(2):
            learn(remote, range(200))
        for rank in range(2):
            running.stop(rank, signal.SIGKILL)
            running.start(rank)
        with pytest.raises(scull.Error, match="gone back from step 4 to 2"):
            remote(torch.arange(3))
        assert same_state(remote.state_dict(), local.state_dict())

        def refusal(*options):
            ended = subprocess.run([*running.command, *options], capture_output=True, text=True)
            assert ended.returncode == 2
            return ended.stderr

        assert "in use by another pserver 1" in refusal("--rank=1")
        running.stop(0)
        assert "another number of pservers" in refusal(f"--pservers={running.addresses[0]}")
        file = tmp_path / "out" / "tables-00000-of-00002"
        file.write_bytes(file.read_bytes()[:-1])
        assert "is damaged" in refusal()


def test_tls(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=tables"
    )
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True)
    with Pservers(tmp_path, 1, [f"--tls-cert={certificate}", f"--tls-key={key}"]) as running:
        reach = running.reach | {"tls_ca": certificate}
        learn(Embedding("users", DIM, tls_name="tables", **reach), [1])
        with pytest.raises(scull.InvalidError, match="TLS handshake failed"):
            Embedding("users", DIM, tls_name="another", **reach)
        with pytest.raises(scull.Error, match="if it uses TLS, give tls_ca"):
            Embedding("users", DIM, **running.reach | {"timeout": 0.2})
