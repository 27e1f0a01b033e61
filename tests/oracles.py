"""Plain NumPy and SciPy versions of the models, written from their equations."""

import numpy as np
from scipy.stats import norm

from jaxmem.tasks import Items
from tests import memories, processes


def _bins(above):
    return -np.diff(np.r_[1.0, above, 0.0])


def detection_probabilities(name, p):
    """Rows old and new, for a dict of parameter values."""
    if name == "TwoHighThreshold":
        g, sure = np.asarray(p["guessing"]), np.eye(len(p["guessing"]))
        old, new = p["detect_old"], p["detect_new"]
        return np.array([old * sure[-1] + (1 - old) * g, new * sure[0] + (1 - new) * g])
    c = np.asarray(p["criteria"])
    hits = norm.cdf((p["mu"] - c) / p.get("sigma", 1))
    if name == "DPSD":
        hits = p["recollection"] + (1 - p["recollection"]) * hits
    if name == "MixtureSD":
        hits = p["attention"] * hits + (1 - p["attention"]) * norm.cdf(p["mu_unattended"] - c)
    table = np.array([_bins(hits), _bins(norm.cdf(-c))])
    guess = p.get("guess_rate", 0)
    return (1 - guess) * table + guess / table.shape[1]


def numerical_excess(predicted, simulated, se):
    """The worst error beyond four SEs, as a share of its allowance: at most 1 passes."""
    allowance = np.where(simulated >= 0.001, np.minimum(0.002, 0.1 * simulated), 0.002)
    return float(((np.abs(predicted - simulated) - 4 * se) / allowance).max())


def process_evidence(rng, lists, model, study):
    """A process model's evidence [lists, probes] for each kind of probe, from `processes`."""
    m = memories.settings(model)
    classes = list(study.classes)
    if extra := getattr(m, "background", 0):
        classes.append(Items(extra, targets=0))
    evidence = getattr(processes, type(model).__name__.lower())(rng, lists, m, classes)
    evidence = evidence + (m.noise or 0) * rng.standard_normal(evidence.shape)
    parts, start = [], 0
    for c in classes:
        targets = evidence[:, start : start + c.targets]
        targets = np.where(rng.random(targets.shape) < (m.recall or 0), np.inf, targets)
        start += c.count + c.lures
        parts += [targets, evidence[:, start - c.lures : start]]
    return [part for part in parts if part.size]


def stepwise_evidence(rng, lists, model, study):
    """The same from `memories`, for any kind of list, with decision noise but no recall."""
    noise = 0 if model.noise is None else model.noise
    parts = memories.evidence(rng, lists, model, study)
    return [part + noise * rng.standard_normal(part.shape) for part in parts]


def process_rating_rates(rng, trials, model, study):
    """Rating rates [rows, ratings] over at least ``trials`` per row, and their SEs across lists."""
    lists = -(-trials // min(kind.size for kind in study.probes))
    items = sum(c.count * c.repetitions + c.lures for c in study.classes)
    chunk = min(
        lists, max(1, 10**6 // (items * max(items, min(getattr(model, "features", 1), 200))))
    )
    simulate, chunk = (process_evidence, chunk) if study.is_plain else (stepwise_evidence, 2000)
    rates = []
    for _ in range(-(-lists // chunk)):
        parts = simulate(rng, chunk, model, study)
        above = [(part[..., None] > model.criteria + 1e-8).mean(1) for part in parts]
        rates.append(-np.diff(np.stack(above, axis=1), prepend=1, append=0))
    rates = np.concatenate(rates)
    return rates.mean(0), rates.std(0) / np.sqrt(len(rates))


def choice_rates(rng, trials, model, task):
    """The rate of correct forced choices in each row, and its SE across lists."""
    kinds, others, rates = task.choices.comparisons, task.choices.alternatives - 1, []
    lists, chunk = -(-trials // min(size for *_, size in kinds)), 4000 // task.list_length
    for _ in range(-(-lists // chunk)):
        drawn = process_evidence(rng, chunk, model, task.study)
        parts = dict(zip((kind[:2] for kind in task.study.probes), drawn, strict=True))
        row = []
        for target, lure, size in kinds:
            old = parts[target, True][:, :size, None].round(6)
            new = parts[lure, False][:, : size * others].reshape(chunk, size, -1).round(6)
            row.append(((old >= new).all(-1) / (1 + (old == new).sum(-1))).mean(1))
        rates.append(np.transpose(row))
    rates = np.concatenate(rates)
    return rates.mean(0), rates.std(0) / np.sqrt(len(rates))
