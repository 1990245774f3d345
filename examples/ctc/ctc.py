"""Learns to spell synthetic signals, without being told where each symbol lies."""

import numpy as np

import scull
from scull import Sequences, layers, nets

SYMBOLS, FEATURES, HIDDEN = 10, 16, 32  # class 0 is the blank, and sounds like a pause
STEPS, BATCH = 300, 16

rng = np.random.default_rng(0)
sounds = rng.normal(size=(SYMBOLS + 1, FEATURES))


def draw(count: int) -> dict[str, Sequences]:
    """In a signal each symbol sounds for 2 to 4 frames, and a pause of 1 or 2 follows it."""
    words = [rng.integers(1, SYMBOLS + 1, rng.integers(1, 9)) for _ in range(count)]
    signals = []
    for word in words:
        heard = np.stack([word, 0 * word], axis=1).ravel()
        frames = heard.repeat(rng.integers([2, 1], [5, 3], (len(word), 2)).ravel())
        signals.append(sounds[frames] + rng.normal(size=(len(frames), FEATURES)))
    return {"signal": Sequences.from_list(signals), "word": Sequences.from_list(words)}


with scull.Program() as main:
    signal = layers.data("signal", [None, FEATURES], levels=1)
    word = layers.data("word", [None], "int64", levels=1)
    local = nets.sequence_conv(signal, HIDDEN, 3, "relu")
    both_ways = [nets.gru(local, HIDDEN, reverse=reverse).out for reverse in (False, True)]
    logits = layers.fc(both_ways, SYMBOLS + 1)
    loss = layers.ctc(logits, word)
    spelt = layers.ctc_decode(logits)
    mistakes = layers.edit_distance(spelt, word)
for_test = main.clone(for_test=True)
scull.optimizers.Adam(lr=0.01).minimize(loss)

executor = scull.Executor(main, seed=1)
for step in range(1, STEPS + 1):
    losses = executor.run(draw(BATCH), loss)
    if step % 100 == 0:
        print(f"step {step}: loss {losses.mean():.3f}")

test = draw(200)
found, edits = executor.run(test, [spelt, mistakes], program=for_test)
for n in range(3):
    print(test["word"].to_list()[n], "is spelt", found.to_list()[n])
error_rate = edits.sum() / len(test["word"].values)
print(f"edits per symbol: {error_rate:.3f}")
