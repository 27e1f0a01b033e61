"""The process models in plain NumPy, written from their equations and sharing no code with them.

Each takes a generator, a number of lists, the model's values ``m`` and the list's classes, and
gives the familiarity ``[lists, items]`` of every item: class by class, studied before unstudied.
"""

from itertools import product

import numpy as np

F = np.float32


def _each(classes, value):
    """A value for every item, from a function of its class."""
    return np.concatenate([np.full(c.count + c.lures, value(c)) for c in classes])


def _studied(classes):
    return np.concatenate([np.arange(c.count + c.lures) < c.count for c in classes])


def _blocks(classes):
    start = 0
    for c in classes:
        if c.count:
            yield c, slice(start, start + c.count)
        start += c.count + c.lures


def _chance(rate, times):
    return 1 - (1 - rate) ** times


def todam(rng, lists, m, classes):
    size = m.features
    items = rng.standard_normal((lists, len(_studied(classes)), size), F) / size**0.5
    total = sum(c.count * c.repetitions for c in classes)
    memory = np.zeros((lists, size), F)
    if m.continuous:
        # The real thing, not its Gaussian limit: earlier items until the first has faded.
        for _ in range(int(np.log(0.01) / np.log(m.decay))):
            earlier = rng.standard_normal((lists, 1, size), F) / size**0.5
            memory = m.decay * memory + _encode(rng, earlier, m.encoding_rate, m.encoding)[:, 0]
        memory *= m.decay**total
    for c, own in _blocks(classes):
        shown = c.count * c.repetitions
        lags = ((np.arange(shown) + 0.5) * total / shown - 0.5).reshape(c.repetitions, -1)
        lags = lags[:, rng.permutation(c.count)]
        for lag in lags:
            stored = _encode(rng, items[:, own], _chance(m.encoding_rate, c.seconds), m.encoding)
            memory += (m.decay**lag).astype(F) @ stored
    return (items @ memory[..., None])[..., 0]


def _encode(rng, items, rate, encoding):
    shape = (*items.shape[:2], 1) if encoding == "all-or-none" else items.shape
    fresh = 0
    if encoding == "replacement":
        fresh = rng.standard_normal(shape, F) / shape[-1] ** 0.5
    return np.where(rng.random(shape, F) < rate, items, fresh)


def _composite(rng, m, classes, traces, variance):
    memory = 0
    for c, own in _blocks(classes):
        kept = _chance(m.fidelity, c.seconds)
        noise = (
            rng.standard_normal(traces[:, 0].shape) * (variance * c.count * c.repetitions) ** 0.5
        )
        memory += c.repetitions * kept * traces[:, own].sum(1) + (1 - kept**2) ** 0.5 * noise
    return memory


def matchedfilter(rng, lists, m, classes):
    items = rng.standard_normal((lists, len(_studied(classes)), m.features), F)
    items /= np.linalg.norm(items, axis=-1, keepdims=True)
    return np.einsum("lif,lf->li", items, _composite(rng, m, classes, items, 1 / m.features))


def charm(rng, lists, m, classes):
    size = m.features
    items = rng.standard_normal((lists, len(_studied(classes)), size), F) / size**0.5
    spectra = np.fft.rfft(items)
    memory = _composite(rng, m, classes, np.fft.irfft(spectra**2, size), 2 / size)
    retrieved = np.fft.irfft(spectra.conj() * np.fft.rfft(memory.astype(F))[:, None], size)
    return (retrieved * items).sum(-1)


def matrixmodel(rng, lists, m, classes):
    block = m.features // m.active

    def vectors(n):
        chosen = rng.integers(block, size=(lists, n, m.active, 1), dtype=np.int16)
        return (chosen == np.arange(block)).reshape(lists, n, -1)

    items, context = vectors(len(_studied(classes))), vectors(1)
    memory = np.zeros((lists, m.features))
    for c, own in _blocks(classes):
        extra = m.background and c is classes[-1]
        cue = ((vectors(c.count) if extra else context) & context).sum(-1, keepdims=True)
        for _ in range(c.repetitions):
            kept = rng.random((lists, c.count, m.active), F) < _chance(m.learning_rate, c.seconds)
            trace = np.where(kept.repeat(block, -1), items[:, own], vectors(c.count))
            memory += (cue.astype(F) * trace).sum(1)
    return (items.astype(F) @ memory[..., None].astype(F))[..., 0].astype(float) / m.active**2


def rem(rng, lists, m, classes):
    g, c = m.base_rate, m.copy_accuracy
    rates = _each(classes, lambda k: {"high": m.high_rate, "low": m.low_rate}.get(k.frequency, g))
    items = rng.geometric(rates[:, None], (lists, len(rates), m.features)).astype(np.int16)
    studied = _studied(classes)
    attempts = _each(classes, lambda k: m.attempts * k.repetitions * k.seconds)[studied]
    traces = items[:, studied]
    traces = np.where(rng.random(traces.shape) < c, traces, rng.geometric(g, traces.shape))
    traces *= rng.random(traces.shape) < _chance(m.storage_rate, attempts)[:, None]
    q = g * (1 - g) ** (traces - 1.0)
    gain = np.log((c + (1 - c) * q) / q / (1 - c)).astype(F)
    logs = (
        np.zeros((lists, len(rates), studied.sum()), F)
        + ((traces > 0).sum(-1) * F(np.log(1 - c)))[:, None]
    )
    traces = traces.astype(np.int16)
    for k in range(m.features):
        logs += (items[:, :, None, k] == traces[:, None, :, k]) * gain[:, None, :, k]
    evidence = np.log(np.exp(logs, dtype=float).mean(-1))
    return np.where(evidence > 30, np.inf, evidence)


def mcclellandchappell(rng, lists, m, classes):
    base = m.typical * m.typical_rate + (1 - m.typical) * m.other_rate
    typical = rng.random((lists, len(_studied(classes)), m.features), F) < m.typical
    rates, detectors = np.where(typical, F(m.typical_rate), F(m.other_rate)), []
    for c, own in _blocks(classes):
        logit = np.log(base / (1 - base)) + m.initial_sd * rng.standard_normal(rates[:, own].shape)
        psi = 1 / (1 + np.exp(-logit))
        for _ in range(c.repetitions):
            shown = rng.random(psi.shape, F) < rates[:, own]
            psi += _chance(m.learning_rate, c.seconds) * (shown - psi)
        detectors.append(psi)
    psi = np.concatenate(detectors, axis=1).mT
    probes = (rng.random(rates.shape, F) < rates).astype(float)
    logs = probes @ np.log(psi / base) + (1 - probes) @ np.log((1 - psi) / (1 - base))
    prior = 0.5 / psi.shape[-1]
    return logs.max(-1) + np.log(prior / (1 - prior))


def _tested_mean(classes, value, like):
    alike = [c for c in classes if c.targets and c.frequency == like.frequency]
    return np.average([value(c) for c in alike], weights=[c.targets for c in alike])


def bcdmem(rng, lists, m, classes):
    def learned(c):
        return _chance(m.learning_rate, c.repetitions * c.seconds)

    rates = {"high": m.context_noise_high, "low": m.context_noise_low, None: m.context_noise}
    s, d, p = m.sparsity, m.context_loss, _each(classes, lambda c: rates[c.frequency])
    context = rng.random((lists, 1, m.features)) < s
    reinstated = context & (rng.random(context.shape) >= d)
    r = _each(classes, learned) * _studied(classes)
    chance = (p[:, None] + context * (r - r * p)[:, None]).astype(F)
    retrieved = rng.random(chance.shape, F) < chance
    n11, cued = (retrieved & reinstated).sum(-1), reinstated.sum(-1)
    n01 = retrieved.sum(-1) - n11
    r = _each(classes, lambda c: _tested_mean(classes, learned, c))
    both = r + p - r * p
    return (
        (m.features - cued - n01) * np.log((1 - s + d * s * (1 - r)) / (1 - s + d * s))
        + (cued - n11) * np.log(1 - r)
        + n01 * np.log((p * (1 - s) + d * s * both) / (p * (1 - s + d * s)))
        + n11 * np.log(both / p)
    )


def attentionlikelihood(rng, lists, m, classes):
    def sampled(c):
        return m.attention * (m.attention_gain if c.frequency == "low" else 1)

    def marked(c):
        return 1 - (1 - m.marked) * (1 - sampled(c) / m.features) ** (c.repetitions * c.seconds)

    studied = _studied(classes)
    n = np.floor(_each(classes, sampled) + rng.random((lists, len(studied)))).astype(int)
    x = rng.binomial(n, np.where(studied, _each(classes, marked), m.marked))
    p = _each(classes, lambda c: _tested_mean(classes, marked, c))
    hit, miss, usual = np.log(p / m.marked), np.log((1 - p) / (1 - m.marked)), m.noise or 0
    variance = np.hypot(usual**2, ((m.least_noise or 0) * (hit - miss)) ** 2) - usual**2
    return x * hit + (n - x) * miss + variance**0.5 * rng.standard_normal(x.shape)


def _sam_separate(rng, lists, m, classes):
    (where,) = np.nonzero(_studied(classes))
    owner = np.repeat(where, _each(classes, lambda c: c.repetitions)[where])
    time = _each(classes, lambda c: c.seconds)[owner]
    own = owner == np.arange(len(_studied(classes)))[:, None]
    means = np.where(own, m.self_strength * time, m.residual * time**-m.differentiation)
    context = (
        m.context_strength * time * (1 + m.variability * rng.integers(-1, 2, (lists, 1, len(time))))
    )
    return (context * means * (1 + m.variability * rng.integers(-1, 2, (lists, *own.shape)))).sum(
        -1
    )


def sam(rng, lists, m, classes):
    if m.repeats == "separate":
        return _sam_separate(rng, lists, m, classes)
    studied, each = _studied(classes), np.arange(lists)
    (where,) = np.nonzero(studied)
    seconds = _each(classes, lambda c: c.seconds)[studied]
    shown = np.repeat(np.arange(len(where)), _each(classes, lambda c: c.repetitions)[studied])
    order = rng.permuted(np.tile(shown, (lists, 1)), axis=1)
    time, together = np.zeros((lists, len(where))), np.zeros((lists, len(where), len(where)))
    buffer = np.zeros((lists, m.buffer), int)
    for step, item in enumerate(order.T):
        buffer[each, step if step < m.buffer else rng.integers(m.buffer, size=lists)] = item
        held = buffer.T[: step + 1]
        for one in held:
            time[each, one] += seconds[item]
        for one, other in product(held, held):
            together[each, one, other] += seconds[item]
    residual = m.residual * time[:, None] ** -m.differentiation
    means = np.repeat(residual, len(studied), axis=1)
    means[:, where] = np.where(together > 0, m.pair_strength * together, residual)
    means[:, where, np.arange(len(where))] = m.self_strength * time
    context = m.context_strength * time * (1 + m.variability * rng.integers(-1, 2, time.shape))
    means *= 1 + m.variability * rng.integers(-1, 2, means.shape, np.int8)
    return (means @ context[..., None])[..., 0]


def minerva2(rng, lists, m, classes):
    u = rng.random((lists, len(_studied(classes)), m.features), F)
    items = (u >= (1 + m.zero_rate) / 2).astype(F) - (u < (1 - m.zero_rate) / 2)
    traces = []
    for c, own in _blocks(classes):
        copies = [
            items[:, own]
            * (rng.random(items[:, own].shape, F) < _chance(m.learning_rate, c.seconds))
            for _ in range(c.repetitions)
        ]
        traces += copies if m.repeats == "separate" else [np.sign(sum(copies))]
    memory = np.concatenate(traces, axis=1).mT
    relevant = m.features - (items == 0).astype(F) @ (memory == 0).astype(F)
    similarity = items @ memory / np.maximum(relevant, 1)
    return (similarity * similarity * similarity).sum(-1, dtype=float)
