"""LSTM and GRU, against PyTorch's own cells. Peepholes and clipping are spelt out here."""

from functools import partial

import torch

from ops.oracle import Case, Ragged

GATES = {"lstm": 4, "gru": 3}


def draw_cell(cell, d, x, count):
    """Each optional input is there in some rounds."""
    size = d.size(20)
    rows = GATES[cell] * size
    optional = dict(bias_ih=d.floats(rows), bias_hh=d.floats(rows), h0=d.batch((count, size)))
    if cell == "lstm":
        optional["c0"] = d.batch((count, size))
    drawn = dict(
        x=x,
        weight_ih=d.floats((rows, getattr(x, "values", x).shape[1])),
        weight_hh=d.floats((rows, size), -0.4, 0.4),
    )
    return drawn | {key: value for key, value in optional.items() if d.integer(0, 2)}


def draw_unit(cell, d):
    x = d.batch((d.rows(), d.size()))
    return draw_cell(cell, d, x, len(x))


def draw_layer(cell, d):
    lengths = d.lengths() * (12 if d.round == 5 else 1)  # enough to be shared among threads
    x = d.sequences([d.size()], lengths)
    return dict(draw_cell(cell, d, x, len(x)), reverse=d.flag())


def with_extras(draw, d):
    drawn = draw("lstm", d)
    return dict(drawn, peephole=d.floats(3 * drawn["weight_hh"].shape[1]), cell_clip=0.6)


def gru_unit(x, h0, weight_ih, weight_hh, bias_ih, bias_hh):
    return (torch.gru_cell(x, h0, weight_ih, weight_hh, bias_ih, bias_hh),)


def lstm_unit(x, h0, c0, weight_ih, weight_hh, bias_ih, bias_hh, peephole=None, cell_clip=None):
    if peephole is None:
        return torch.lstm_cell(x, (h0, c0), weight_ih, weight_hh, bias_ih, bias_hh)
    i, f, g, o = (x @ weight_ih.T + bias_ih + h0 @ weight_hh.T + bias_hh).chunk(4, 1)
    to_i, to_f, to_o = peephole.chunk(3)
    c = (f + to_f * c0).sigmoid() * c0 + (i + to_i * c0).sigmoid() * g.tanh()
    c = c.clamp(-cell_clip, cell_clip)
    return (o + to_o * c).sigmoid() * c.tanh(), c


def complete(cell, count, given):
    """The step, the first state and the step's other arguments, with zeros for what is absent."""
    rows, size = given["weight_hh"].shape
    zeros = partial(torch.zeros, dtype=torch.float64)
    state = [given.pop(key, zeros(count, size)) for key in ["h0", "c0"][: 1 + (cell == "lstm")]]
    step = lstm_unit if cell == "lstm" else gru_unit
    return partial(step, **dict(bias_ih=zeros(rows), bias_hh=zeros(rows)) | given), state


def unit(cell, x, **given):
    step, state = complete(cell, len(x), given)
    return step(x, *state)


def layer(cell, x, reverse, **given):
    step, first = complete(cell, x.count, given)
    outs, lasts = [], []
    for n, part in enumerate(x.split()):
        state, hs = [rows[n : n + 1] for rows in first], []
        for row in part.flip(0) if reverse else part:
            state = step(row[None], *state)
            hs.append(state[0])
        outs += hs[::-1] if reverse else hs
        lasts.append(state)
    out = torch.cat(outs) if outs else first[0][:0].detach()
    return Ragged(out, *x.offsets), *map(torch.cat, zip(*lasts, strict=True))


CASES = [
    *(Case(cell, partial(draw_layer, cell), partial(layer, cell)) for cell in GATES),
    *(Case(f"{cell}_unit", partial(draw_unit, cell), partial(unit, cell)) for cell in GATES),
    Case("lstm", partial(with_extras, draw_layer), partial(layer, "lstm"), label="peepholes"),
    Case("lstm_unit", partial(with_extras, draw_unit), partial(unit, "lstm"), label="peepholes"),
]
