"""Back-propagation and the HRN as a careful user would write them in NumPy, in float32.

Each has a version for one network, and one batched across networks, which has the networks last
because the outer products are then about twice as fast.
"""

import numpy as np
from scipy.special import expit

ON = np.float32(0.7)


def _uniform(rng, reach, *shape):
    return rng.uniform(-reach, reach, shape).astype(np.float32)


def _pairs(rng, *lanes):
    """A-B and then A-C: cues[16, 20, ...] and targets[16, 10, ...] of 0 and 1."""
    words, contexts, targets = (rng.integers(0, 2, (n, 10, *lanes)) for n in (8, 2, 16))
    cues = np.concatenate([np.concatenate([words, words]), contexts.repeat(8, 0)], 1)
    return cues.astype(np.float32), targets.astype(np.float32)


def backprop_one(seed, epochs, hidden=50, rate=0.25, momentum=0.0):
    """The share of the second list that is exactly right at the end."""
    rng = np.random.default_rng(seed)
    cues, targets = _pairs(rng)
    cues, h = np.c_[cues, np.ones(16, np.float32)], np.ones(hidden + 1, np.float32)
    first, second = _uniform(rng, 0.3, 21, hidden), _uniform(rng, 0.3, hidden + 1, 10)
    last = [np.zeros_like(first), np.zeros_like(second)]
    for epoch in range(2 * epochs):
        for item in rng.permutation(8) + 8 * (epoch >= epochs):
            x, a = cues[item], expit(cues[item] @ first, out=h[:-1])
            y = expit(h @ second)
            outer = rate * (targets[item] - y) * y * (1 - y)
            changes = x[:, None] * (a * (1 - a) * (second[:-1] @ outer)), h[:, None] * outer
            _step((first, second), changes, last, momentum)
    y = expit(cues[8:] @ first) @ second[:-1] + second[-1]
    return ((y > 0) == targets[8:]).all(1).mean()


def backprop_batched(seed, networks, epochs, hidden=50, rate=0.25, momentum=0.0):
    rng, lanes = np.random.default_rng(seed), np.arange(networks)
    cues, targets = _pairs(rng, networks)
    cues = np.concatenate([cues, np.ones((16, 1, networks), np.float32)], 1)
    h = np.ones((hidden + 1, networks), np.float32)
    weights = _uniform(rng, 0.3, 21, hidden, networks), _uniform(rng, 0.3, hidden + 1, 10, networks)
    (first, second), changes = weights, [np.empty_like(own) for own in weights]
    last = [np.zeros_like(own) for own in weights]
    for epoch in range(2 * epochs):
        for item in rng.random((8, networks)).argsort(0) + 8 * (epoch >= epochs):
            x, target = (np.ascontiguousarray(own[item, :, lanes].T) for own in (cues, targets))
            h[:-1] = a = _logistic(np.einsum("ijn,in->jn", first, x))
            y = _logistic(np.einsum("ijn,in->jn", second, h))
            outer = rate * (target - y) * y * (1 - y)
            back = a * (1 - a) * np.einsum("ijn,jn->in", second[:-1], outer)
            np.multiply(x[:, None], back, out=changes[0])
            np.multiply(h[:, None], outer, out=changes[1])
            _step(weights, changes, last, momentum)
    a = _logistic(np.einsum("ijn,pin->pjn", first, cues[8:]))
    y = np.einsum("ijn,pin->pjn", second[:-1], a) + second[-1]
    return ((y > 0) == targets[8:]).all(1).mean()


def _logistic(x):
    """NumPy vectorises tanh, and SciPy does not vectorise expit."""
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def _step(weights, changes, last, momentum):
    for matrix, change, before in zip(weights, changes, last, strict=True):
        if momentum:
            before *= momentum
            before += change
        matrix += before if momentum else change


def _lists(rng, count, vocabulary, *lanes):
    """The symbols[count, 5, ...] of lists of three, and whether each probe is old."""
    words = rng.random((count, vocabulary, *lanes), np.float32).argsort(1)
    is_old, place = rng.random((count, *lanes)) < 0.5, rng.integers(0, 3, (count, 1, *lanes))
    probe = np.take_along_axis(words, np.where(is_old[:, None], place, 3), 1)
    return np.concatenate([words[:, :3], probe, np.full_like(probe, vocabulary)], 1), is_old


def hrn_one(seed, lists, vocabulary=8, hidden=20, rate=0.05):
    """The share of right answers over the last tenth of training."""
    rng, right = np.random.default_rng(seed), []
    inputs, bias = _uniform(rng, 0.5, vocabulary + 1, hidden), _uniform(rng, 0.1, vocabulary + 4)
    feedback, outputs = (_uniform(rng, 0.1, hidden, n) for n in (hidden, vocabulary + 4))
    targets, earlier = ON * np.eye(vocabulary + 4, dtype=np.float32), np.empty((5, hidden), "f")
    for symbols, is_old in zip(*(x.tolist() for x in _lists(rng, lists, vocabulary)), strict=True):
        context = np.zeros(hidden, np.float32)
        for step, symbol in enumerate(symbols):
            earlier[step] = h = np.tanh(ON * inputs[symbol] + context @ feedback)
            y = np.tanh(h @ outputs + bias)
            said = vocabulary + (1 if step < 4 else 3 - is_old)
            outer = rate * (targets[symbol] + targets[said] - y) * (1 - y * y)
            back = (1 - h * h) * (outputs @ outer)
            inputs[symbol] += ON * back
            outputs += h[:, None] * outer
            bias += outer
            if step > 1:
                feedback += context[:, None] * back
            if 0 < step < 4:
                context = np.tanh((earlier[:step] @ h) @ earlier[:step])
        right.append((y[-2] > y[-1]) == is_old)
    return np.mean(right[-lists // 10 :])


def hrn_batched(seed, networks, lists, vocabulary=8, hidden=20, rate=0.05):
    rng, lanes, right = np.random.default_rng(seed), np.arange(networks), []
    inputs = _uniform(rng, 0.5, networks, vocabulary + 1, hidden)
    bias = _uniform(rng, 0.1, vocabulary + 4, networks)
    feedback, outputs = (_uniform(rng, 0.1, hidden, n, networks) for n in (hidden, vocabulary + 4))
    earlier, units = np.empty((5, hidden, networks), "f"), np.arange(vocabulary + 4)[:, None]
    changes = np.empty_like(feedback), np.empty_like(outputs)
    for symbols, is_old in zip(*_lists(rng, lists, vocabulary, networks), strict=True):
        context = None
        for step, symbol in enumerate(symbols):
            net = np.multiply(inputs[lanes, symbol].T, ON, order="C")
            if context is not None:
                net += np.einsum("ijn,in->jn", feedback, context)
            h = np.tanh(net, out=earlier[step])
            y = np.tanh(np.einsum("ijn,in->jn", outputs, h) + bias)
            said = vocabulary + (1 if step < 4 else 3 - is_old)
            outer = rate * (ON * ((units == symbol) | (units == said)) - y) * (1 - y * y)
            back = (1 - h * h) * np.einsum("ijn,jn->in", outputs, outer)
            inputs[lanes, symbol] += ON * back.T
            outputs += np.multiply(h[:, None], outer, out=changes[1])
            bias += outer
            if context is not None:
                feedback += np.multiply(context[:, None], back, out=changes[0])
            if 0 < step < 4:
                matches = np.einsum("tjn,jn->tn", earlier[:step], h)
                context = np.tanh(np.einsum("tjn,tn->jn", earlier[:step], matches))
        right.append((y[-2] > y[-1]) == is_old)
    return np.mean(right[-lists // 10 :])
