"""Likelihoods learned from a model's simulator, where no transform gives one.

Lists are simulated on a grid over the free parameters, and a spline is fitted to a summary of
each node: the quantiles of each kind of probe's evidence, or the rate of correct choices.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import logit, ndtr, ndtri
lazy from scipy.stats import qmc

from jaxmem.core import EvidenceModel, Spec
from jaxmem.core.pytree import Frozen
from jaxmem.core.study import Trials
from jaxmem.ops.interpolation import through
from jaxmem.ops.splines import fit_spline, spline, spline_on_grid
from jaxmem.tasks.axes import Axes, Storage, nodes, shares
from jaxmem.tasks.building import Arrays, Builder
from jaxmem.tasks.coverage import lies_between
from jaxmem.tasks.lists import CHUNK, simulated_evidence

GRIDS = {0: (1, 1), 1: (49, 20), 2: (17, 10), 3: (9, 7)}
"""For each number of axes, the nodes and the spline's coefficients along each."""

_TRIALS, _MOST_LISTS = 1_000_000, 1_000_000
# In numbers held, summed over the lists: about a minute's work, and a few hours'.
_USUAL_WORK, _MAX_WORK = 10**10, 10**12
_HELD_OUT = 8
_LEVELS = ndtr(np.linspace(-3.2, 3.2, 65))


@dataclass(frozen=True, eq=False, repr=False)
class Emulator(ABC):
    """A learned likelihood for one kind of list.

    Attributes
    ----------
    lists
        The simulated lists that it was asked to learn from.
    error
        The largest gap between a cumulative probability and fresh simulations, at eight points
        in the plausible ranges. It includes the sampling error of those simulations.
    """

    trials: Trials
    storage: Storage
    axes: Axes
    lists: int
    coefficients: np.ndarray
    error: float = np.nan

    def __repr__(self) -> str:
        names = " and ".join(self.axes.names) or "the criteria"
        return (
            f"a likelihood of {names} learned from {self.lists:,} simulated lists, "
            f"whose largest held-out error is {self.error:.4f}"
        )

    @staticmethod
    @abstractmethod
    def summary(evidence: list[np.ndarray], model: EvidenceModel, trials: Any) -> np.ndarray:
        """What the spline should pass near, given one node's simulations."""

    @staticmethod
    def fitted(summaries: np.ndarray, trials: Trials, axes: int) -> np.ndarray:
        return fit_spline(summaries, axes, GRIDS[axes][1])

    @abstractmethod
    def gap(self, model: EvidenceModel, summary: np.ndarray) -> Array:
        """The largest difference in probability from a fresh summary."""

    def covers(self, model: EvidenceModel) -> Any:
        """Whether it was trained for these values; False outright if for other settings."""
        model = model.with_values({"criteria": None, "emulators": ()})
        ends = (self.axes.at([_range(spec)[end] for spec in self.axes.specs]) for end in (0, 1))
        return lies_between(model, *(self.restored(end, model) for end in ends))

    @property
    def held(self) -> Frozen:
        return self.axes.held

    @classmethod
    def stripped(cls, model: EvidenceModel) -> EvidenceModel:
        """The model without what is worked out exactly, and so need not be learned."""
        return model

    @classmethod
    def restored(cls, model: EvidenceModel, given: EvidenceModel) -> EvidenceModel:
        return model


@jax.tree_util.register_static
class EvidenceEmulator(Emulator):
    """Quantiles of the evidence, in units of the spread of the last kind of lure."""

    def cdf(self, model: EvidenceModel, x: Array) -> Array:
        """The stand-in for ``model.evidence_cdf``."""
        values = spline(self.coefficients, shares(model, self.axes.names, gentle=True))
        quantiles = jnp.exp(values[0]) * values[1:].reshape(len(x), -1)
        # Where evidence piles up on one value, the fitted quantiles can cross.
        gaps, least = jnp.diff(quantiles), 1e-4 * jnp.exp(values[0])
        gaps = (gaps + jnp.hypot(gaps, least)) / 2 + least / 10
        rising = jnp.cumsum(jnp.pad(gaps, ((0, 0), (1, 0))), 1)
        middle = slice(len(_LEVELS) // 2, len(_LEVELS) // 2 + 1)
        knots = rising + (quantiles - rising)[:, middle]
        cdf = jax.nn.sigmoid(jax.vmap(lambda k, at: through(k, logit(_LEVELS), at))(knots, x))
        recall = getattr(model, "recall", None)
        old = np.array([[kind.old] for kind in self.trials.probes])
        return cdf if recall is None else cdf * (1 - recall * old)

    @staticmethod
    def summary(evidence: list[np.ndarray], model: EvidenceModel, trials: Any) -> np.ndarray:
        rows = []
        for part in evidence:
            ranked = np.sort(part, axis=None)
            # Blom's positions, at which a normal sample's quantiles are unbiased.
            places = (_LEVELS * (part.size + 0.25) - 0.625).clip(0, part.size - 1.001)
            ends = np.stack([ranked[places.astype(int) + step] for step in (0, 1)]).astype(float)
            ends = np.nan_to_num(ends, posinf=model.evidence_range(trials)[2])
            rows.append(ends[0] + places % 1 * (ends[1] - ends[0]))
        return np.array(rows)

    @staticmethod
    def fitted(summaries: np.ndarray, trials: Trials, axes: int) -> np.ndarray:
        (size, terms), kinds = GRIDS[axes], trials.probes
        lures = summaries[..., max(range(len(kinds)), key=lambda n: (not kinds[n].old, n)), :]
        spread = lures[..., -8:-7] - lures[..., 7:8]
        unit = fit_spline(np.log(np.maximum(spread, 1e-6 * spread.max() + 1e-30)), axes, terms)
        scaled = summaries.reshape(*spread.shape[:-1], -1) / np.exp(
            spline_on_grid(unit, axes, size)
        )
        return np.concatenate([unit, fit_spline(scaled, axes, terms)], axis=-1)

    def gap(self, model: EvidenceModel, summary: np.ndarray) -> Array:
        # Evidence that piles up on one value has no one cumulative probability there.
        apart = jnp.diff(summary, prepend=-np.inf, append=np.inf) > 0
        gaps = abs(self.cdf(model, jnp.asarray(summary)) - _LEVELS[None])
        return jnp.where(apart[:, 1:] & apart[:, :-1], gaps, 0).max()

    @classmethod
    def stripped(cls, model: EvidenceModel) -> EvidenceModel:
        return model.with_values({"recall": None})

    @classmethod
    def restored(cls, model: EvidenceModel, given: EvidenceModel) -> EvidenceModel:
        return model.with_values({"recall": getattr(given, "recall", None)})


@jax.tree_util.register_static
class ChoiceEmulator(Emulator):
    """The normal score of each kind of trial's rate of correct choices."""

    def correct(self, model: EvidenceModel) -> Array:
        return jax.scipy.special.ndtr(
            spline(self.coefficients, shares(model, self.axes.names, gentle=True))
        )

    @staticmethod
    def summary(evidence: list[np.ndarray], model: EvidenceModel, trials: Any) -> np.ndarray:
        return ndtri([((part > 0).sum() + 0.5) / (part.size + 1) for part in evidence])

    def gap(self, model: EvidenceModel, summary: np.ndarray) -> Array:
        return abs(self.correct(model) - jax.scipy.special.ndtr(summary)).max()


def can_learn(axes: Axes) -> bool:
    """Whether a spline can have these axes: few, and each with a declared range."""
    return len(axes.specs) in GRIDS and all(spec.tabulated for spec in axes.specs)


def learn[E: Emulator](
    kind: type[E], model: EvidenceModel, storage: Storage, trials: Trials, free: Collection[str],
    lists: int | None, work: int, builder: Builder,
) -> E:  # fmt: skip
    """Train an emulator over the ``free`` parameters, or find it. A list takes ``work``."""
    axes = Axes.of(kind.stripped(model), free)
    count, fewest = len(axes.specs), min(probes.size for probes in trials.probes)
    lists = lists or min(_TRIALS * 4**count // fewest, _USUAL_WORK // work, _MOST_LISTS)
    lists = max(lists, CHUNK * GRIDS[count][0] ** count)
    if lists * work > _MAX_WORK:
        raise ValueError(
            f"learning this likelihood from {lists:,} lists would take {lists * work:.1e} steps, "
            f"and the limit is {_MAX_WORK:.0e}; use shorter lists or free fewer parameters"
        )
    return _learn(kind, axes, storage, trials, lists, builder)


@lru_cache(maxsize=64)
def _learn(
    kind: Any, axes: Axes, storage: Storage, trials: Trials, lists: int, builder: Builder
) -> Any:
    specs = axes.specs
    size = GRIDS[len(specs)][0]
    grid = list(product(*(nodes(spec, size, gentle=True) for spec in specs)))
    chunks = -(-lists // (CHUNK * len(grid)))
    low, high = np.reshape([spec.plausible or _range(spec) for spec in specs], (-1, 2)).T
    fresh = (
        low + (high - low) * (qmc.Sobol(len(specs) + 1, scramble=False).random(_HELD_OUT))[:, 1:]
    )
    fresh += (high - low) / (2 * _HELD_OUT)
    jobs = [(point, chunks) for point in grid]
    jobs += [(point, -(-lists // (CHUNK * 3 * _HELD_OUT))) for point in fresh]
    firsts = np.cumsum([0, *(count for _, count in jobs)])

    def summary(number: int) -> np.ndarray:
        point, count = jobs[number]
        model = storage(axes.at(np.array(point)))
        return kind.summary(simulated_evidence(model, trials, count, firsts[number]), model, trials)

    def build() -> Arrays:
        found = np.array(builder.map("Learning the likelihood", summary, range(len(jobs))))
        shaped = found[: len(grid)].reshape(*[size] * len(specs), *found.shape[1:])
        coefficients = kind.fitted(shaped, trials, len(specs))
        draft = kind(trials, storage, axes, lists, coefficients)
        gaps = jax.jit(jax.vmap(lambda point, own: draft.gap(axes.at(point), own)))
        return {"coefficients": coefficients, "error": np.max(gaps(fresh, found[len(grid) :]))}

    key = kind.__name__, axes.names, storage, trials, lists
    middle = axes.at((low + high) / 2)
    kept = builder.stored(
        axes.held.thawed(), key, build, lambda k: trials.evidence(storage(middle), k)
    )
    return kind(trials, storage, axes, lists, kept["coefficients"], float(kept["error"]))


def _range(spec: Spec) -> tuple[float, float]:
    return spec.tabulated or spec.support.limits
