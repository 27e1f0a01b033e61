"""The networks, one at a time in plain NumPy, written from their equations."""

import numpy as np
from scipy.special import expit


def linear(cues, targets, rate, rule, decay=0.0):
    matrix = np.zeros((targets.shape[1], cues.shape[1]))
    for f, g in zip(cues, targets, strict=True):
        matrix *= 1 - decay
        matrix += rate * np.outer(g - matrix @ f if rule == "delta" else g, f)
    return matrix


def box(matrix, start, alpha, gamma, delta, cycles):
    x = start
    for step in range(1, cycles + 1):
        x = np.clip(gamma * x + alpha * matrix @ x + delta * start, -1, 1)
        if (np.abs(x) == 1).all():
            return x, step, True
    return x, cycles, False


def sparse(addresses, radius, cues, words, probe):
    """The sums that a probe reads from real counters."""
    counters = np.zeros((len(addresses), words.shape[1]))
    for cue, word in zip(cues, words, strict=True):
        counters[(addresses != cue).sum(1) <= radius] += 2 * word - 1
    return counters[(addresses != probe).sum(1) <= radius].sum(0)


def settle(matrix, external, gain=0.15, leak=0.15):
    a = np.zeros(len(external))
    for _ in range(50):
        net = gain * (matrix @ a + external)
        a = np.clip(a + np.where(net > 0, net * (1 - a), net * (1 + a)) - leak * a, -1, 1)
    return a


def autoassociator(patterns, rate):
    matrix = np.zeros((patterns.shape[1],) * 2)
    for external in patterns:
        a = settle(matrix, external)
        matrix += rate * np.outer(external - matrix @ a, a)
        np.fill_diagonal(matrix, 0)
    return matrix


def backprop(weights, cues, targets, rate, momentum):
    w, last = dict(weights), dict.fromkeys(weights, 0)
    for x, t in zip(cues, targets, strict=True):
        h = expit(x @ w["input"] + w["hidden_bias"])
        y = expit(h @ w["output"] + w["output_bias"])
        outer = (t - y) * y * (1 - y)
        inner = h * (1 - h) * (w["output"] @ outer)
        deltas = {
            "input": np.outer(x, inner), "hidden_bias": inner,
            "output": np.outer(h, outer), "output_bias": outer,
        }  # fmt: skip
        last = {name: rate * deltas[name] + momentum * last[name] for name in w}
        w = {name: w[name] + last[name] for name in w}
    return w


def art(inputs, vigilance, nodes, start, choice=2.0):
    """Each input's node, or None, by searching one node at a time; and the templates."""
    templates, ups, found = (
        np.ones((nodes, inputs.shape[1])),
        np.full((nodes, inputs.shape[1]), start),
        [],
    )
    for own in inputs:
        order = np.argsort(-(ups @ own).round(9), kind="stable")
        passing = (j for j in order if templates[j] @ own / own.sum() >= vigilance)
        found.append(node := next(passing, None))
        if node is not None:
            templates[node] *= own
            ups[node] = choice * templates[node] / (choice - 1 + templates[node].sum())
    return found, templates


def episode(weights, words, is_old, rate, hebbian=None, decay=0.0):
    """With the Hebbian matrix itself. With no ``hebbian`` rate it is the simple network."""
    w, (symbols, units) = dict(weights), weights["input"].shape
    context, matrix, states = np.zeros(units), np.zeros((units, units)), []
    for symbol in [*words, symbols - 1]:
        x = 0.7 * np.eye(symbols)[symbol]
        h = np.tanh(x @ w["input"] + context @ w["context"])
        y = np.tanh(h @ w["output"] + w["output_bias"])
        said = 0 if symbol < symbols - 1 else 1 if is_old else 2
        outer = (np.r_[x, 0.7 * np.eye(3)[said]] - y) * (1 - y**2)
        inner = (1 - h**2) * (w["output"] @ outer)
        deltas = {
            "input": np.outer(x, inner), "context": np.outer(context, inner),
            "output": np.outer(h, outer), "output_bias": outer,
        }  # fmt: skip
        w = {name: w[name] + rate * deltas[name] for name in w}
        context = h if hebbian is None else np.tanh(matrix @ h)
        matrix = (1 - decay) * matrix + (hebbian or 0) * np.outer(h, h)
        states.append(h)
    return w, y[-2] - y[-1], np.array(states)
