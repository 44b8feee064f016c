"""The models of `spellers` on arrays, for JAX and PyTorch. Words are padded, and the rest masked.

Each contender returns a function that trains for so many epochs, and gives each epoch's loss.
"""

from types import SimpleNamespace

import jax
import numpy as np
import torch

from benchmarks.spellers import HEADS, LR, Speller

jax.config.update("jax_enable_x64", True)


def padded(speller: Speller) -> tuple[np.ndarray, np.ndarray]:
    """The tokens by step, row and place; and each prediction's share in its step's loss."""
    rows = speller.rows()
    tokens = np.zeros((len(rows), max(map(len, rows))), dtype=np.int64)
    shares = np.zeros((len(rows), tokens.shape[1] - 1))
    for k, row in enumerate(rows):
        tokens[k, : len(row)], shares[k, : len(row) - 1] = row, 1 / (len(row) - 1) / speller.batch
    return tuple(x.reshape(-1, speller.batch, x.shape[1]) for x in (tokens, shares))


def normalised(x):
    return x * ((x * x).mean(-1)[..., None] + 1e-5) ** -0.5


def gpt(f, p, tokens, shares):
    (word,), places = tokens, tokens.shape[1] - 1
    x = normalised(p["token"][word[:-1]] + p["place"][:places])
    seen, size = normalised(x), x.shape[1] // HEADS
    query, key, value = (
        (seen @ p[name].T).reshape(places, HEADS, size).swapaxes(0, 1)
        for name in ("query", "key", "value")
    )
    scores = query @ key.swapaxes(1, 2) / size**0.5 + f.future[:places, :places]
    x = x + (f.softmax(scores, -1) @ value).swapaxes(0, 1).reshape(x.shape) @ p["mix"].T
    x = x + f.relu(normalised(x) @ p["up"].T) @ p["down"].T
    return (f.surprise(x @ p["out"].T, word[1:]) * shares[0]).sum()


def mlp(f, p, tokens, shares):
    x = p["token"][tokens[:, :-1]].reshape(len(tokens), -1)
    return f.surprise(f.tanh(x @ p["in"].T + p["bias"]) @ p["out"].T, tokens[:, -1]).mean()


def rnn(f, p, tokens, shares):
    width = p["token"].shape[1]
    arriving = p["token"][tokens.T[:-1]] @ p["in"][:, :width].T + p["bias"]
    states = f.recur(arriving, p["in"][:, width:].T)
    return (f.surprise(states @ p["out"].T, tokens.T[1:]) * shares.T).sum()


MODELS = {"gpt": gpt, "mlp": mlp, "rnn": rnn}
_FUTURE = np.triu(np.full((64, 64), -1e30), 1)


def with_jax(speller: Speller):
    """The whole run is one jitted call: `scan` over steps, inside a `scan` over epochs."""
    jnp = jax.numpy

    def recur(arriving, weights):
        step = lambda state, x: (jnp.tanh(x + state @ weights),) * 2  # noqa: E731
        return jax.lax.scan(step, jnp.zeros_like(arriving[0]), arriving)[1]

    def surprise(logits, tokens):
        return -jnp.take_along_axis(jax.nn.log_softmax(logits), tokens[..., None], -1)[..., 0]

    f = SimpleNamespace(
        softmax=jax.nn.softmax, relu=jax.nn.relu, tanh=jnp.tanh,
        recur=recur, surprise=surprise, future=_FUTURE,
    )  # fmt: skip

    def step(state, batch):
        p, mean, square, t = state
        loss, grads = jax.value_and_grad(lambda p: MODELS[speller.model](f, p, *batch))(p)
        mean = jax.tree.map(lambda m, g: m + 0.1 * (g - m), mean, grads)
        square = jax.tree.map(lambda s, g: 0.999 * s + 0.001 * g * g, square, grads)
        size, correction = LR / (1 - 0.9**t), (1 - 0.999**t) ** -0.5
        p = jax.tree.map(
            lambda w, m, s: w - size * m / (jnp.sqrt(s) * correction + 1e-8), p, mean, square
        )
        return (p, mean, square, t + 1), loss

    def run(p, data, epochs):
        zeros = jax.tree.map(jnp.zeros_like, p)
        epoch = lambda state, _: jax.lax.scan(step, state, data)  # noqa: E731
        return jax.lax.scan(epoch, (p, zeros, zeros, 1.0), length=epochs)[1].mean(axis=1)

    first = {name: jnp.array(rows) for name, rows in speller.matrices().items()}
    data, jitted = jax.device_put(padded(speller)), jax.jit(run, static_argnums=2)
    return lambda epochs: jitted(first, data, epochs).tolist()


def with_pytorch(speller: Speller):
    """With the fused Adam. Each batch is cut to its longest word."""

    def recur(arriving, weights):
        states = [torch.tanh(arriving[0])]
        for x in arriving[1:]:
            states.append(torch.tanh(torch.addmm(x, states[-1], weights)))
        return torch.stack(states)

    def surprise(logits, tokens):
        return -torch.log_softmax(logits, -1).gather(-1, tokens[..., None])[..., 0]

    f = SimpleNamespace(
        softmax=torch.softmax, relu=torch.relu, tanh=torch.tanh,
        recur=recur, surprise=surprise, future=torch.from_numpy(_FUTURE),
    )  # fmt: skip
    batches = [
        (tokens[:, : longest + 1], shares[:, :longest])
        for tokens, shares in zip(*map(torch.from_numpy, padded(speller)), strict=True)
        for longest in [int(shares.any(0).sum())]
    ]
    first = {name: torch.tensor(x, dtype=torch.float64) for name, x in speller.matrices().items()}

    def train(epochs):
        threads = torch.get_num_threads()
        torch.set_num_threads(1 if speller.batch == 1 else threads)  # a word is too little to share
        p = {name: x.clone().requires_grad_() for name, x in first.items()}
        optimizer, losses = torch.optim.Adam(p.values(), LR, fused=True), []
        for batch in batches * epochs:
            optimizer.zero_grad()
            (loss := MODELS[speller.model](f, p, *batch)).backward()
            optimizer.step()
            losses.append(loss.item())
        torch.set_num_threads(threads)
        return np.reshape(losses, (epochs, -1)).mean(axis=1).tolist()

    return train
