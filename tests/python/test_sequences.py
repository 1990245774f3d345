"""The layers for sequences, what their operators refuse as they run, and the examples."""

import os
import runpy
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT

import scull
from scull import Sequences, layers, nets


@pytest.fixture
def torch():
    module = pytest.importorskip("torch", reason="the reference needs PyTorch (python3-torch)")
    module.set_num_threads(1)
    return module


def draw(lengths, width):
    values = np.random.default_rng(0).normal(size=(sum(lengths), width))
    return Sequences.from_lengths(values.astype("float32"), lengths)


@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_the_weights_of_a_bidirectional_pytorch_layer_carry_over(torch, cell):
    torch.manual_seed(0)
    theirs = getattr(torch.nn, cell.upper())(3, 5, bidirectional=True)
    with scull.Program() as program:
        x = layers.data("x", [None, 3], levels=1)
        ours = [getattr(nets, cell)(x, 5, reverse=way, name=f"way{way:d}") for way in (False, True)]
    executor = scull.Executor(program)
    assert len(program.parameters()) == len(theirs.state_dict())
    for key, value in theirs.state_dict().items():
        slot, _, reverse = key.partition("_l0")
        assert 0.3 < abs(executor.get(f"way{bool(reverse):d}.{slot}")).max() <= 5**-0.5
        executor.set(f"way{bool(reverse):d}.{slot}", value.numpy())

    fed = draw([4, 1, 7, 4], 3)
    outs = executor.run({x: fed}, [way.out for way in ours])
    lasts = executor.run({x: fed}, [way.last_h for way in ours])
    with torch.no_grad():
        results = [theirs(torch.from_numpy(part)) for part in fed]
    expected = np.concatenate([out for out, _ in results])
    np.testing.assert_allclose(np.hstack([out.values for out in outs]), expected, atol=1e-6)
    expected = np.stack([state[0] if cell == "lstm" else state for _, state in results], axis=1)
    np.testing.assert_allclose(lasts, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("size", "causal", "padding"), [(3, 0, (1, 1)), (4, 0, (1, 2)), (3, 1, (2, 0))]
)
def test_sequence_conv_is_conv1d_on_each_sequence(torch, size, causal, padding):
    with scull.Program() as program:
        x = layers.data("x", [None, 2], levels=1)
        y = nets.sequence_conv(x, 6, size, "relu", causal=causal, name="conv")
    executor, fed = scull.Executor(program), draw([5, 1, 2], 2)
    weight, bias = (torch.from_numpy(executor.get(f"conv.{key}")) for key in ("weight", "bias"))
    filters = weight.reshape(size, 2, 6).permute(2, 1, 0)
    for part, found in zip(fed, executor.run({x: fed}, y), strict=True):
        padded = torch.nn.functional.pad(torch.from_numpy(part).T, padding)
        expected = torch.nn.functional.conv1d(padded, filters, bias).relu().T
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_layer_that_is_refused_leaves_no_parameters():
    with scull.Program() as program:
        rows = layers.data("rows", [None, 3])
        x = layers.data("x", [None, 3], levels=1)
        for build, message in [
            (lambda: nets.lstm(rows, 4), "lstm1: found <Variable rows.*expected sequences"),
            (lambda: nets.gru(x, 0), "gru1: size is 0"),
            (lambda: nets.lstm(x, 4, c0=rows), r"C0 has shape \[\?, 3\]; expected \[\?, 4\]"),
            (lambda: nets.sequence_conv(x, 4, 0), "kernel_size is 0"),
        ]:
            with pytest.raises(scull.InvalidError, match=message):
                build()
    assert not program.parameters()


def test_threads_change_no_bit_of_an_lstm_or_its_gradients():
    with scull.Program() as program:
        x = layers.data("x", [None, 7], levels=1)
        out = nets.lstm(x, 19, peepholes=True, cell_clip=1).out
    fetches = [out, *(grad for _, grad in scull.append_backward(out))]
    fed = draw(np.random.default_rng(0).integers(0, 12, 150), 7)
    one, three = (scull.Executor(program, threads=n).run({x: fed}, fetches) for n in (1, 3))
    for a, b in zip(one, three, strict=True):
        assert getattr(a, "values", a).tobytes() == getattr(b, "values", b).tobytes()


def test_a_batch_may_have_no_sequences():
    with scull.Program() as program:
        x = layers.data("x", [None, 3], levels=1)
        label = layers.data("label", [None], "int64", levels=1)
        logits = nets.gru(nets.lstm(layers.sequence_softmax(x), 2).out, 4).out
        loss = layers.ctc(nets.sequence_conv(logits, 4), label)
        edits = layers.edit_distance(layers.ctc_decode(logits), label)
    grads = [grad for _, grad in scull.append_backward(loss)]
    feed = {x: draw([], 3), label: Sequences.from_list([])}
    losses, distances, *slopes = scull.Executor(program).run(feed, [loss, edits, *grads])
    assert losses.shape == distances.shape == (0, 1)
    assert not any(slope.any() for slope in slopes)


def run_ctc(logits, labels):
    with scull.Program() as program:
        x = layers.data("x", [None, 3], levels=1)
        loss = layers.ctc(x, layers.data("label", [None], "int64", levels=1))
    scull.append_backward(loss, feeds=[x])
    feed = {"x": logits, "label": Sequences.from_list(labels)}
    return scull.Executor(program).run(feed, [loss, x.grad])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([[1], [3]], "Label has 3 in sequence 1; expected a class from 0 to 2"),
        ([[-1], [1]], "Label has -1 in sequence 0"),
        ([[1], [2, 0]], "Label has 0 in sequence 1; .* other than the blank"),
        ([[1]], "Label has 1 sequences; expected 2"),
    ],
)
def test_ctc_refuses_wrong_labels(labels, message):
    with pytest.raises(scull.InvalidError, match=f"ctc: {message}"):
        run_ctc(draw([4, 4], 3), labels)


def test_ctc_is_infinite_only_for_a_label_that_cannot_fit():
    sure_of_blanks = np.tile(np.float32([1000, 0, 0]), (5, 1))
    losses, slopes = run_ctc(
        Sequences.from_lengths(sure_of_blanks, [2, 0, 3]), [[1, 1], [2], [1, 1]]
    )
    assert losses.ravel().tolist() == [np.inf, np.inf, 2000]
    assert slopes.values.tolist() == [[0, 0, 0]] * 2 + [[1, -1, 0], [0, 0, 0], [1, -1, 0]]


def test_a_state_needs_a_row_for_each_sequence():
    with scull.Program() as program:
        x = layers.data("x", [None, 3], levels=1)
        state = layers.data("state", [None, 2])
        outputs = {"H0": nets.gru(x, 2, h0=state).out, "X": layers.sequence_expand(state, x)}
    for slot, out in outputs.items():
        with pytest.raises(
            scull.InvalidError, match=rf"{slot} has shape \[3, 2\]; expected \[2, 2"
        ):
            scull.Executor(program).run({x: draw([1, 2], 3), state: np.zeros((3, 2))}, out)


def test_the_ctc_example_learns_to_spell():
    assert runpy.run_path(str(ROOT / "examples/ctc/ctc.py"))["error_rate"] < 0.05


def accuracy_in_pytorch(torch, example, cell, train, test, seed):
    """The example's net. Word 0 stands for all that were never learnt, and reads as zeros."""
    nn = torch.nn
    numbers = {word: n for n, word in enumerate(sorted({w for ws, _ in train for w in ws}), 1)}
    torch.manual_seed(seed)
    table = nn.Embedding(len(numbers) + 1, example["DIM"], padding_idx=0, sparse=True)
    table.weight.data *= example["FIRST_STD"]
    layer = getattr(nn, cell.upper())(example["DIM"], example["HIDDEN"])
    head = nn.Linear(example["HIDDEN"], 1)

    def logits_and_labels(rows):
        ids = [torch.tensor([numbers.get(word, 0) for word in words]) for words, _ in rows]
        padded = nn.utils.rnn.pad_sequence(ids, padding_value=-1)
        states = layer(table(padded.clamp(min=0)))[0].masked_fill(padded[..., None] < 0, -2)
        return head(states.amax(0))[:, 0], torch.tensor([float(label) for _, label in rows])

    optimizers = [
        torch.optim.SparseAdam([table.weight], lr=example["LR"]),
        torch.optim.Adam([*layer.parameters(), *head.parameters()], lr=example["LR"]),
    ]
    for _ in range(example["EPOCHS"]):
        for batch in torch.randperm(len(train)).split(example["BATCH"]):
            pair = logits_and_labels([train[n] for n in batch])
            nn.functional.binary_cross_entropy_with_logits(*pair).backward()
            for optimizer in optimizers:
                optimizer.step()
                optimizer.zero_grad()
    logits, labels = logits_and_labels(test)
    return ((logits > 0) == labels).float().mean().item()


@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_the_sentiment_example_is_within_three_points_of_pytorch(torch, cell):
    folder = os.environ.get("SCULL_TEST_DATA")
    files = sorted(Path(folder).glob("sentiment-*.tsv")) if folder else []
    if not files:
        pytest.skip("SCULL_TEST_DATA names no folder with sentiment-*.tsv")
    example = runpy.run_path(str(ROOT / "examples/sentiment/sentiment.py"))
    train, test = example["read"](files)
    assert (len(train), len(test)) == (2400, 600)
    ours = [example["accuracy"](cell, train, test, seed) for seed in range(3)]
    theirs = [accuracy_in_pytorch(torch, example, cell, train, test, seed) for seed in range(3)]
    print(f"{cell}: Scull {np.round(ours, 3)}, PyTorch {np.round(theirs, 3)}")
    assert np.mean(theirs) > 0.75 and abs(np.mean(ours) - np.mean(theirs)) < 0.03
