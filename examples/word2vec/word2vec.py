"""Word vectors from an n-gram model of synthetic text, with sparse and with dense gradients."""

import numpy as np
from numpy.typing import NDArray

import scull
from scull import layers

TOPICS, WORDS_PER_TOPIC, CONTEXT = 8, 25, 4
WORDS = TOPICS * WORDS_PER_TOPIC
STEPS, BATCH = 600, 32

rng = np.random.default_rng(0)
topics = rng.integers(TOPICS, size=(STEPS, BATCH, 1))
sentences = topics * WORDS_PER_TOPIC + rng.integers(
    WORDS_PER_TOPIC, size=(STEPS, BATCH, CONTEXT + 1)
)


def train(sparse: bool) -> NDArray[np.float32]:
    with scull.Program() as main:
        context = layers.data("context", [None, CONTEXT], "int64")
        word = layers.data("word", [None, 1])
        vectors = layers.embedding(context, 16, rows=WORDS, sparse=sparse, name="vectors")
        logits = layers.fc(layers.reduce_sum(vectors, axes=1), WORDS)
        loss = layers.softmax_cross_entropy(logits, word)
    scull.optimizers.SGD(lr=1.0).minimize(loss)

    executor = scull.Executor(main, seed=1)
    losses = [
        executor.run({context: batch[:, :-1], word: batch[:, -1:]}, loss).mean()
        for batch in sentences
    ]
    print(f"{'sparse' if sparse else 'dense'}: loss {losses[0]:.3f}, then {losses[-1]:.3f}")
    learnt: NDArray[np.float32] = executor.get("vectors")
    return learnt


from_sparse, from_dense = train(sparse=True), train(sparse=False)
directions = from_sparse / np.linalg.norm(from_sparse, axis=1, keepdims=True)
nearest = (directions @ directions.T - 2 * np.eye(WORDS)).argmax(axis=1)
on_topic = nearest // WORDS_PER_TOPIC == np.arange(WORDS) // WORDS_PER_TOPIC
print(f"share of words whose nearest is of their topic: {on_topic.mean():.2f}")
print(f"largest difference of sparse from dense: {np.abs(from_sparse - from_dense).max():.2g}")
