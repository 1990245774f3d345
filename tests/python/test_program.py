"""Writing programs: layers, arithmetic on variables, errors, clones, prints and files."""

import inspect
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from conftest import BINARY, ROOT

import scull
from scull import InvalidError, initializers, layers, optimizers

X = np.arange(1.0, 25).reshape(2, 3, 4) / 8
Y = np.array([0.5, 1, 2, 3])
SIGNS = ["+", "-", "*", "/", "**", "<", ">", "<=", ">="]


@pytest.fixture
def program():
    with scull.Program() as entered:
        yield entered


def run(variable, **feed):
    return scull.Executor(variable.program, threads=1).run(feed, variable)


@pytest.mark.parametrize(
    "expression",
    [
        *(
            form.format(sign)
            for sign in SIGNS
            for form in ("x {} y", "y {} x", "x {} 2", "1.5 {} x")
        ),
        *("np.float32(2) * x", "-x", "abs(1 - x)", "x @ y"),
        *("(x > 1) & (y < 2)", "(x > 1) | (y < 2)", "~(x > 1)", "(x - x) / 0 <= 1"),
        *(
            "x[1]",
            "x[-1, :, 0]",
            "x[:, 1:]",
            "x[..., ::2]",
            "x[:1, ..., -3:-1]",
            "x[:, 5:]",
            "x[:]",
        ),
    ],
)
@np.errstate(invalid="ignore")
def test_an_expression_means_what_it_does_in_numpy(program, expression):
    x, y = layers.data("x", [None, 3, 4], "float64"), layers.data("y", [4], np.float64)
    found = run(eval(expression, {"x": x, "y": y, "np": np}), x=X, y=Y)
    expected = eval(expression, {"x": X, "y": Y, "np": np})
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(found, expected, 1e-14)


@pytest.mark.parametrize(
    ("line", "kind", "message"),
    [
        ("layers.mul(w, w)", InvalidError, r"mul: Y has shape \[3, 2\]; expected \[2, \?\]"),
        ("x + w", InvalidError, r"add: .*\[3, 2\]"),
        ("x * ids", InvalidError, "Y is int64; expected float32"),
        ("layers.sigmoid(ids)", InvalidError, "int64"),
        ("layers.dropout(x, rate=1)", InvalidError, "rate: found 1; expected at least 0 and less"),
        ("layers.dropout(x, seed=2**64)", InvalidError, "an integer of 64 bits"),
        ("layers.dropout(x, rat=0.1)", TypeError, "did you mean 'rate'"),
        ("layers.dropout(x, training='no')", InvalidError, "expected true or false"),
        ("layers.relu(X)", TypeError, "expected a variable"),
        ("x + foreign", InvalidError, "x is a variable of another program"),
        ("x + X", TypeError, "Variable"),
        ("layers.relu(x, name='w')", InvalidError, "the name is taken"),
        ("layers.relu(x, name='%99')", InvalidError, "does not start with %"),
        ("layers.data('a\\0b', [1])", InvalidError, "zero byte"),
        ("layers.data('z', [1], 'float')", InvalidError, "expected one of: float32"),
        ("layers.data('z', [2**40, 2**40])", InvalidError, "too large"),
        ("layers.parameter('w', [2, 3])", InvalidError, "cannot be shared"),
        ("layers.parameter('v', [2], init=np.nan)", InvalidError, "constant: found nan"),
        ("layers.fc(x, 2, 'rellu')", InvalidError, "found the activation 'rellu'"),
        ("layers.fc(x, 0)", InvalidError, r"cannot store dense of shape \[3, 0\]"),
        ("layers.fc(ids, 2)", InvalidError, "expected known sizes"),
        ("layers.embedding(ids, 2)", InvalidError, "give the number of `rows`"),
        ("layers.embedding(ids, 2, rows=-1)", InvalidError, "rows: found -1"),
        ("ids + 1.5", InvalidError, "does not fit int64"),
        ("ids + (2**53 + 1)", InvalidError, "cannot hold 9007199254740993 exactly"),
        ("x + np.inf", InvalidError, "found inf; expected a finite number"),
        ("x[:, 3]", InvalidError, "index 3 is outside axis 1"),
        ("x[::-1, 1]", InvalidError, "step"),
        ("x[0, 0, 0]", InvalidError, "found 3 indices"),
        ("x[[0]]", TypeError, "use gather"),
        ("x == 0", TypeError, "use layers.equal"),
        ("x * (x == w)", TypeError, "use layers.equal"),
        ("x & x", InvalidError, "expected a variable of bool"),
        ("x <= w", InvalidError, "less_than"),
        ("layers.reshape(x, [-1])", TypeError, "by keyword: shape"),
        ("layers.parameter('v', [4], init=Y)", InvalidError, "Executor.set takes an array"),
        ("optimizers.Adam(betas=(0.9, 0.99))", InvalidError, "expected beta1 and beta2"),
        ("optimizers.Adam([w])", TypeError, "`minimize` and `apply` choose the parameters"),
        ("x < 1 < x", TypeError, "has no value"),
        ("optimizers.SGD().minimize(x)", InvalidError, "depends on no parameter"),
        ("optimizers.Adam(beta=0.5)", InvalidError, "did you mean 'beta1'"),
        ("optimizers.Adam(schedule={'type': 'cosine'})", InvalidError, "a decay needs both"),
    ],
)
def test_a_mistake_is_raised_at_its_line(program, line, kind, message):
    with scull.Program():
        names = {"foreign": layers.data("x", [None, 3]), **globals()}
    names["x"], names["ids"] = layers.data("x", [None, 3]), layers.data("ids", [None], "int64")
    names["w"] = layers.parameter("w", [3, 2])
    before = str(program), len(program.variables())
    with pytest.raises(kind, match=message):
        eval(line, names)
    assert line == "x < 1 < x" or (str(program), len(program.variables())) == before


def test_only_a_declaration_needs_a_current_program():
    with pytest.raises(InvalidError, match="no program to add to"):
        layers.data("x", [1])
    with scull.Program() as outer:
        with scull.Program() as inner:
            x = layers.data("x", [None, 2])
        assert layers.data("y", [1]).program is outer
        assert layers.fc(x, 1).program is inner
    assert [each.name for each in inner.parameters()] == ["fc1.weight", "fc1.bias"]


def test_each_operator_has_a_layer_and_a_stub():
    registry = subprocess.check_output([BINARY, "ops", "--json"], text=True)
    generator = [sys.executable, "-S", ROOT / "python/scull/_registry.py"]  # so without NumPy
    stubs = {}
    exec(
        "from __future__ import annotations\n"
        + subprocess.check_output(generator, input=registry, text=True),
        stubs,
    )
    for entry in json.loads(registry):
        name = {"while": "while_loop"}.get(entry["name"], entry["name"])
        assert (name in dir(layers)) == (name in stubs) == (not entry["internal"])
        if entry["internal"]:
            assert entry["blocks"] or "may change it" in getattr(layers, name).__doc__
        elif (layer := getattr(layers, name)) is not stubs[
            name
        ]:  # which is so for one that is written by hand
            assert " ".join(layer.__doc__.split()).startswith(entry["doc"].split(".")[0])
            parameters = list(inspect.signature(layer).parameters)
            assert parameters == list(inspect.signature(stubs[name]).parameters)
            assert len(parameters) >= len(entry["inputs"]) + len(entry["attrs"])


def test_outputs_come_as_a_variable_a_list_or_a_named_tuple(program):
    x, ids = layers.data("x", [None, 3]), layers.data("ids", [None], "int64")
    w, v = layers.parameter("w", [5, 3]), layers.parameter("v", [3])
    assert layers.lookup_table(ids=ids, w=w, name="rows") == program["rows"]
    assert [part.shape for part in layers.lookup_table(w, ids, sections=[1, 2])] == [
        (None, 1),
        (None, 2),
    ]
    assert layers.top_k(x, k=2).indices.shape == (None, 2)
    assert layers.batch_norm(x, v, v, v, v).shape == (None, 3)  # without its internal outputs


def test_an_elementwise_operator_takes_a_number(program):
    y = layers.data("y", [None])
    found = layers.where(layers.equal(y, 2), -1, layers.maximum(1, y))
    assert run(found, y=Y).tolist() == [1, 1, -1, 3]


def test_a_variable_that_was_taken_back_does_not_become_another(program):
    x = layers.data("x", [None, 3])
    with pytest.raises(ZeroDivisionError), program.transaction():
        lost = layers.relu(x)
        raise ZeroDivisionError
    kept = layers.tanh(x)
    assert list(program) == [x, kept] and kept in program
    with pytest.raises(InvalidError, match="taken back"):
        layers.exp(lost)


def test_one_name_is_not_taken_for_a_list_of_letters(program):
    a, b, ab = (layers.parameter(name, [1]) for name in ("a", "b", "ab"))
    assert [pair[0] for pair in scull.append_backward(a * b * ab, no_grad="ab")] == [a, b]


@pytest.mark.parametrize("name", ["step", "step_rows", "squared_norm"])
def test_an_optimizer_says_which_name_it_needs(program, name):
    with pytest.raises(InvalidError, match=f"optimizers need the name '{name}'"):
        optimizers.SGD().minimize(layers.fc(layers.data(name, [None, 1]), 1))


def test_two_dropouts_draw_apart_unless_they_share_a_seed(program):
    x = layers.data("x", [64])
    masks = [layers.dropout(x), layers.dropout(x), layers.dropout(x, seed=0)]
    first, second, third = scull.Executor(program).run({x: np.ones(64)}, masks)
    assert (first != second).any() and (first == third).all()


@pytest.mark.parametrize(
    ("init", "shape", "deviation", "bounded"),
    [
        (initializers.Uniform(), [400, 50], (1 / 400 / 3) ** 0.5, True),
        (initializers.Normal(0.3), [20000], 0.3, False),
        (initializers.Xavier(2), [400, 50], 2 * (2 / 450) ** 0.5, True),
        (initializers.Xavier(uniform=False), [80, 30, 3, 3], (2 / 990) ** 0.5, False),
        (initializers.Kaiming(), [80, 30, 3, 3], (2 / 270) ** 0.5, True),
    ],
)
def test_first_values_have_their_distribution(program, init, shape, deviation, bounded):
    values = run(layers.parameter("w", shape, init=init)) / deviation
    assert abs(values.mean()) < 0.03 and values.std() == pytest.approx(1, abs=0.03)
    assert (np.abs(values).max() < 1.7321) == bounded


def test_a_print_and_a_drawing(program):
    x = layers.data('say "x"', [None, 3], levels=1)
    layers.dropout(layers.fc(x, 2, bias=False, init=0.5), rate=0.25, name="out")
    assert str(program).splitlines() == [
        'feed say "x": sequences of float32 [?, 3]',
        "parameter fc1.weight: float32 [3, 2]",
        "forward:",
        '  %3: sequences of float32 [?, 2] = mul(X=say "x", Y=fc1.weight)',
        "  out: sequences of float32 [?, 2] = dropout(X=%3, rate=0.25)",
    ]
    assert str(program.startup) == "parameter fc1.weight: float32 [3, 2] = constant(0.5)"
    dot = program.to_dot()
    nodes = dict(re.findall(r'^  (\w+) \[.*label="((?:[^"\\]|\\[^n])*)', dot, re.MULTILINE))
    edges = [(nodes[a], nodes[b]) for a, b in re.findall(r"(\w+) -> (\w+)", dot)]
    assert edges == [
        (r"say \"x\"", "mul"),
        ("fc1.weight", "mul"),
        ("mul", "%3"),
        ("%3", "dropout"),
        ("dropout", "out"),
    ]


def test_a_clone_for_test_has_the_forward_operators_alone(program):
    x = layers.data("x", [None, 2])
    out = layers.dropout(layers.fc(x, 2, init=1.0))
    ((_, grad), _) = optimizers.SGD().minimize(out)
    layers.relu(grad)
    late = layers.relu(out)
    test = program.clone(for_test=True)
    assert re.findall(r"= (\w+)\(", str(test)) == ["mul", "add", "dropout", "relu"]
    executor = scull.Executor(program)
    assert executor.run({x: [[1, 2]]}, late, program=test).tolist() == [[3, 3]]
    with pytest.raises(InvalidError, match="no operator of this program computes"):
        executor.run({x: [[1, 2]]}, grad, program=test)
    with pytest.raises(InvalidError, match="another program"):
        executor.run({x: [[1, 2]]}, layers.relu(x), program=test)


def test_a_file_holds_the_whole_program(program, tmp_path):
    path = tmp_path / "model"
    optimizers.Adam().minimize(layers.fc(layers.data("x", [None, 2]), 1, "sigmoid"))
    program.save(path)
    loaded = scull.Program.load(path)
    assert (str(loaded), str(loaded.startup)) == (str(program), str(program.startup))
    with pytest.raises(InvalidError, match="saved as part of its main"):
        program.startup.save(path)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(InvalidError, match="cut short"):
        scull.Program.load(path)
