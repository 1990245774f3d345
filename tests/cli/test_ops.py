"""`scull ops`: the list, the descriptions, the reference and the timings."""

import os
import re

import pytest
from conftest import ROOT

ONCE = ("--bench", "--runs", 1, "--threads", 2)

# Stored programs name these, so none may go.
CATALOGUE = """
    lookup_table sum gather gather_nd scatter_add one_hot sparse_to_dense sparse_matmul
    segment_reduce
    sgd momentum adagrad rowwise_adagrad decayed_adagrad adadelta rmsprop adam adamax ftrl
    matmul mul scale cos_sim row_norm circular_conv inverse set_diag
    add subtract multiply divide maximum minimum pow less_than equal where clip cast
    relu prelu softrelu sigmoid tanh scaled_tanh exp log sqrt square abs softmax log_softmax maxout
    dropout
    reduce_sum reduce_mean reduce_max reduce_min reduce_stddev cumsum top_k argsort
    reshape squeeze transpose concat split stack tile slice crop pad multiplex
    sigmoid_cross_entropy softmax_cross_entropy cross_entropy log_loss square_error
    squared_l2_distance smooth_l1 modified_huber ctc
    accuracy auc ctc_decode edit_distance
    batch_norm layer_norm lrn
    conv2d conv2d_transpose conv3d pool2d pool3d im2col bilinear_interp
    sequence_pool sequence_softmax sequence_expand context_projection
    lstm_unit gru_unit lstm gru
    cond while recurrent
    fill_constant uniform_random gaussian_random assign save restore
    send recv prefetch allreduce broadcast
"""


def test_the_list_is_the_registry(scull):
    ops = {op["name"]: op for op in scull.json("ops")}
    assert list(ops) == [line.split()[0] for line in scull.run("ops").stdout.splitlines()]
    assert {"name": "beta2", "type": "number", "default": 0.999} in ops["adam"]["attrs"]
    assert ops["lookup_table"]["differentiable"]
    assert ops["lookup_table"]["family"] == "sparse"
    assert scull.json("ops", "auc", "adam") == [ops["auc"], ops["adam"]]


def test_the_reference_is_current_and_has_the_whole_catalogue(scull):
    page = scull.run("ops", "--markdown").stdout
    stale = page != (ROOT / "docs/operators.md").read_text()
    assert not stale, "run: build/bin/scull ops --markdown > docs/operators.md"
    listed = [line.split()[0] for line in scull.run("ops").stdout.splitlines()]
    assert set(CATALOGUE.split()) <= set(listed)
    described = re.findall(r"^\| \*\*(\w+)\*\*", page, re.MULTILINE)
    assert described == [name for name in listed if not name.endswith("_grad")]


def test_a_name_is_described(scull):
    lines = scull.run("ops", "layer_norm", "segment_reduce").stdout.splitlines()
    assert lines[0] == "layer_norm(X, [Scale], [Bias]) -> Out"
    assert {
        "attributes  axis=-1, eps=1e-05",
        "gradient    X, Scale, Bias",
        "cpu         float32, float64",
        "attributes  mode=sum (or mean, max, min), num_segments=0",
        "cuda        none",
    } <= set(lines)


def sets(line):
    return [word for setting in line.split() for word in ("--set", setting)]


@pytest.mark.parametrize(
    "name, operands, backward",
    [
        ("matmul", "X=2x3x4:float64 Y=5x4:float64:-1..1 transpose_y=true", True),
        ("sequence_pool", "X=9x2/2/4 mode=max", True),
        ("lookup_table", "W=4x3 Ids=9:int32:0..3 sections=1,2 outputs=2", True),
        ("layer_norm", "X=4x3 Scale=none Bias=3 eps=0.5", True),
        ("sum", "X=4x3,4x3,4x3", True),
        ("sgd", "Param=9x2 Grad=3x2:sparse Step=scalar:int64:1..1", False),
        ("gather", "X=4:int64 Index=9:uint64:0..3", False),
    ],
)
def test_the_operands_can_be_given(scull, name, operands, backward):
    (timed,) = scull.json("ops", name, *ONCE, *sets(operands))
    assert (timed["operands"], timed["runs"], timed["threads"]) == (operands, 1, 2)
    assert timed["forward_seconds"] > 0
    assert (timed["backward_seconds"] is not None) == backward


def test_every_operator_that_can_run_alone_is_timed(scull):
    ops = {op["name"]: op for op in scull.json("ops") if not op["name"].endswith("_grad")}
    timed = {entry["name"]: entry for entry in scull.json("ops", *ONCE)}
    exchanges = {name for name, op in ops.items() if op["family"] == "distribution"}
    assert set(ops) - set(timed) == {"cond", "while", "recurrent", "save", "restore", *exchanges}
    for name, entry in timed.items():
        assert (entry["backward_seconds"] is not None) == ops[name]["differentiable"], name


def test_timings_make_a_table(scull):
    header, tanh, auc = scull.run("ops", "tanh", "auc", *ONCE).stdout.splitlines()
    assert header.split()[:3] == ["operator", "operands", "device"]
    assert tanh.split()[:3] == ["tanh", "X=1024x256", "cpu"] and float(tanh.split()[-1]) > 0
    assert auc.endswith(" -")


@pytest.mark.skipif(not os.environ.get("SCULL_CUDA_MODULE"), reason="the build has no CUDA")
def test_a_timing_says_which_device_ran_it(scull):
    timed = scull.json("ops", "inverse", "row_norm", *ONCE, *sets("X=4x4"), "--device", "cuda")
    assert [entry["device"] for entry in timed] == ["cpu", "cuda"]


@pytest.mark.parametrize(
    "line, cause",
    [
        ("matmull", "there is no operator 'matmull'; did you mean 'matmul'?"),
        ("xyzzy_plugh", "'scull ops' lists them"),
        ("--markdown --json", "--markdown goes with no"),
        ("relu --threads 2", "need --bench"),
        ("--bench --set X=3", "--set needs the name"),
        ("--bench send", "since it needs a trainer"),
        ("--bench mul_grad", "leave out '_grad'"),
        ("--bench relu --device cuda:0,1", "one GPU"),
        ("--bench relu --set X", "found 'X'; expected NAME=VALUE"),
        ("--bench matmul --set transpose_z=true", "did you mean 'transpose_"),
        ("--bench matmul --set transpose_x=1", "transpose_x: found '1'; expected true or false"),
        ("--bench matmul --set Y=3x3", "with X=1024x256 Y=3x3: matmul: X has shape [1024, 256]"),
        ("--bench gather --set Index=3:int64:2000..2000", "gather: Index holds 2000"),
        *(
            (f"--bench relu --set X={operand}", "relu: X: found")
            for operand in ("", "3x", "0x3", "1x1x1x1x1x1x1", "3/0", "3:int8", "3:2..1", "scalar/2")
        ),
    ],
)
def test_misuse(scull, line, cause):
    assert cause in scull.error("ops", *line.split())
