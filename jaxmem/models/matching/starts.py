"""Starting values for a fit, and where the evidence lies, read off simulated lists."""

from functools import lru_cache
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy.special import ndtr, ndtri
lazy from scipy.interpolate import RegularGridInterpolator

from jaxmem.core import EvidenceModel, Items, StudyList
from jaxmem.core.parameter import as_value
from jaxmem.core.pytree import Frozen
from jaxmem.tasks.lists import simulated_evidence

_SCORES = np.linspace(-3, 3, 25)
_VALUES = 9
_BARE = {"criteria": None, "emulators": ()}


class Curves(NamedTuple):
    """At each value of a parameter: d′ near the middle of the ROC, and the lures' quantiles."""

    values: np.ndarray
    separation: np.ndarray
    quantiles: np.ndarray

    def value(self, hits: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
        weights = hits * (1 - hits) * false_alarms * (1 - false_alarms)
        observed = np.average(ndtri(hits) - ndtri(false_alarms), 1, weights)
        # A rate of decay lowers d′.
        rising = slice(None, None, 1 if self.separation[-1] >= self.separation[0] else -1)
        return np.interp(
            observed, np.maximum.accumulate(self.separation[rising]), self.values[rising]
        )

    def criteria(self, value: Any, false_alarms: np.ndarray) -> np.ndarray:
        value = np.reshape(value, (-1, 1)).clip(*self.values[[0, -1]])
        scores = (-ndtri(false_alarms)).clip(*_SCORES[[0, -1]])
        return RegularGridInterpolator((self.values, _SCORES), self.quantiles)((value, scores))


def curves(model: EvidenceModel, name: str, study: StudyList) -> Curves:
    """How the ROC depends on one parameter, with the others at their first level."""
    values = {key: next(iter(jax.tree.leaves(getattr(model, key))), None) for key in model.specs()}
    if type(study) is StudyList and {kind.old for kind in study.probes} != {True, False}:
        study = StudyList(tuple(map(_tested_both_ways, study.classes)))
    return _curves(Frozen.of(model.with_values(values | _BARE)), name, study)


def _tested_both_ways(items: Items) -> Items:
    keeps = {key: vars(items)[key] for key in ("repetitions", "seconds", "frequency")}
    return Items(items.count, **keeps)


def landmarks(model: EvidenceModel, study: StudyList) -> tuple[float, float, float]:
    """The middle and spread of the least familiar kind of probe, and the middle of the most."""
    values = {name: as_value(getattr(model, name)) for name in model.specs()}
    return _landmarks(Frozen.of(model.with_values(values | _BARE)), study)


@lru_cache(maxsize=64)
def _landmarks(frozen: Frozen, study: StudyList) -> tuple[float, float, float]:
    # Defaults are plain numbers, even when they are first wanted inside the caller's jit.
    with jax.core.eval_context():
        parts = simulated_evidence(frozen.thawed(), study, 1)
    quantiles = [np.quantile(part.clip(max=1e20), ndtr([-1, 0, 1])) for part in parts]
    ordered = sorted(quantiles, key=lambda x: x[1])
    lowest, top = ordered[0], min(ordered[-1][1], ordered[0][1] + 10 * np.ptp(ordered[0]))
    # Rounded, so that they are the same on every device.
    lures, sd, targets = (float(f"{x:.3g}") for x in (lowest[1], np.ptp(lowest) / 2, top))
    return lures, sd or 0.01, targets


@lru_cache(maxsize=64)
def _curves(frozen: Frozen, name: str, study: StudyList) -> Curves:
    model = frozen.thawed()
    spec = model.spec(name)
    low, high = spec.support.to_link(np.array(spec.plausible))
    links = np.linspace(1.5 * low - 0.5 * high, 1.5 * high - 0.5 * low, _VALUES)
    values = np.unique(spec.support.from_link(links).clip(*spec.tabulated or (None, None)))
    separation, quantiles = [], []
    for value in values:
        parts = simulated_evidence(model.with_values({name: np.array(value)}), study, 1)
        lures, targets = (
            np.hstack([x for x, kind in zip(parts, study.probes, strict=True) if kind.old == old])
            for old in (False, True)
        )
        quantiles.append(np.quantile(lures, ndtr(_SCORES)))
        hits = (targets > np.quantile(lures, 0.75)).mean().clip(1e-4, 1 - 1e-4)
        separation.append(ndtri(hits) - ndtri(0.25))
    return Curves(values, np.array(separation), np.array(quantiles, np.float64))
