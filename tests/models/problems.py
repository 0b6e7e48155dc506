"""Small regression problems, and the batch solutions that the estimators are checked against."""

import numpy as np


def smooth_problem(rows=200, inputs=4, targets=None, seed=0):
    """Inputs in [0, 1], and one target [rows] or several [rows, targets] that no line fits."""
    rng = np.random.default_rng(seed)
    x = rng.random((rows, inputs))
    y = x @ rng.uniform(0.2, 1, (inputs, targets or 1)) / 2 + 0.1 * np.sin(4 * x[:, :1])
    y += rng.normal(0, 0.01, y.shape)
    return x, y if targets else y[:, 0]


def batch_ridge(columns, y, ridge, weights=None):
    """Least squares on the weighted rows stacked on sqrt(ridge) I: no normal equations involved."""
    root = np.sqrt(np.ones(len(y)) if weights is None else weights)[:, None]
    y = y.reshape(len(y), -1)
    stacked = np.vstack([root * columns, np.sqrt(ridge) * np.eye(columns.shape[1])])
    return np.linalg.lstsq(stacked, np.pad(root * y, ((0, columns.shape[1]), (0, 0))))[0]


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def stream(model, x, y, *, first, block):
    model.fit(x[:first], y[:first])
    for start in range(first, len(x), block):
        model.partial_fit(x[start : start + block], y[start : start + block])
    return model
