"""Machine learning."""

import numpy as np

from .program import program


def softmax(z):
    e = np.exp(z - np.max(z, axis=-1, keepdims=True))
    return e / np.sum(e, axis=-1, keepdims=True)


def classifier(rng, n, width, batch):
    params = {
        "W1": 0.1 * rng.normal(size=(width, width)),
        "b1": np.zeros(width),
        "W2": 0.1 * rng.normal(size=(width, 10)),
        "b2": np.zeros(10),
    }
    return params, rng.normal(size=(n, width)), rng.integers(0, 10, n), batch


@program(classifier, small=(44, 6, 4), real=(20_000, 128, 128))
def train_mlp(params, X, y, batch, epochs=3, lr=0.1):
    for epoch in range(epochs):
        total = 0.0
        for start in range(0, len(X), batch):
            xb, yb = X[start : start + batch], y[start : start + batch]
            hidden = np.maximum(0, xb @ params["W1"] + params["b1"])
            p = softmax(hidden @ params["W2"] + params["b2"])
            total += -np.log(p[np.arange(len(yb)), yb]).sum()
            p[np.arange(len(yb)), yb] -= 1
            p /= len(yb)
            back = (p @ params["W2"].T) * (hidden > 0)
            grads = {"W1": xb.T @ back, "b1": back.sum(0), "W2": hidden.T @ p, "b2": p.sum(0)}
            for name in params:
                params[name] -= lr / (1 + epoch) * grads[name]
    return total / len(X)


@program(lambda rng, n, d, k: (rng.normal(size=(n, d)), k), small=(40, 2, 3), real=(50_000, 8, 16))
def lloyd(X, k, max_iter=15):
    centres = X[:k].copy()
    for _ in range(max_iter):
        distances = np.linalg.norm(X[:, None] - centres[None], axis=2)
        labels = np.argmin(distances, axis=1)
        moved = np.array([X[labels == j].mean(axis=0) for j in range(k)])
        if np.allclose(moved, centres):
            break
        centres = moved
    return centres, labels


@program(
    lambda rng, n, side, c: (
        rng.random((n, side, side, c), dtype=np.float32),
        rng.random((3, 3, c, 2 * c), dtype=np.float32) - 0.5,
    ),
    small=(2, 12, 2),
    real=(16, 34, 16),
)
def conv_and_pool(images, filters):
    n, height, width, _ = images.shape
    k, channels = filters.shape[0], filters.shape[3]
    conv = np.empty((n, height - k + 1, width - k + 1, channels), dtype=np.float32)
    for i in range(conv.shape[1]):
        for j in range(conv.shape[2]):
            patch = images[:, i : i + k, j : j + k, :, np.newaxis]
            conv[:, i, j, :] = np.sum(patch * filters, axis=(1, 2, 3))
    conv = np.maximum(conv, 0)
    pooled = np.empty([n, conv.shape[1] // 2, conv.shape[2] // 2, channels], dtype=conv.dtype)
    for i in range(pooled.shape[1]):
        for j in range(pooled.shape[2]):
            pooled[:, i, j] = conv[:, 2 * i : 2 * i + 2, 2 * j : 2 * j + 2].max(axis=(1, 2))
    return pooled


@program(
    lambda rng, t, n, d: (rng.normal(size=(t, n, d)), *(rng.normal(size=(2, d, d)) / d)),
    small=(12, 2, 4),
    real=(500, 64, 128),
)
def recurrent_net(xs, Wx, Wh):
    h = np.zeros((xs.shape[1], Wh.shape[0]))
    states = []
    for x in xs:
        h = np.tanh(x @ Wx + h @ Wh)
        states.append(h)
    return np.stack(states)
