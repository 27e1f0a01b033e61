"""The static layout of MINERVA 2's numerical likelihood: grid sizes and mixture nodes."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
lazy from scipy.fft import next_fast_len
lazy from scipy.stats import binom

from jaxmem.models.matching.minerva2.moments import PLAUSIBLE, Memory, binomial

_STEPS_PER_SD = 24
_ROUGH_BONUS = 8
_ROUGH_BUDGET = 2**14
_MAX_STEPS = 2**20


class Knots(NamedTuple):
    """The probe sizes at which the background is computed, with each one's mixture nodes.

    An unrelated item agrees with the probe on some features, disagrees on some, and has extra
    ones where the probe is 0. Given those, its repetitions are independent.
    """

    size: np.ndarray
    agree: np.ndarray
    disagree: np.ndarray
    overlap_weight: np.ndarray
    extra: np.ndarray
    extra_weight: np.ndarray


@dataclass(frozen=True)
class Grid:
    """``background`` steps hold the other items' sum, and ``whole`` a target's intensity."""

    background: int
    whole: int
    knots: Knots
    sizes: np.ndarray
    blend: np.ndarray
    """``[sizes, knots]``: each probe size's probability, shared between its two nearest knots."""
    dots: np.ndarray
    """``[stored features, |dot|]``: the distribution of the size of a sum of random signs."""
    extras: int


def layout(memory: Memory) -> Grid:
    """The grid that resolves this design across the plausible learning rates."""
    sizes, weights = memory.probe_sizes()
    # The background changes slowly with the probe's size, so long vectors need only a few knots.
    stride = max(1, int((memory.features * memory.density * memory.zero_rate) ** 0.5 / 1.2))
    usual = sizes[weights > 2e-5]
    knots = np.unique(np.r_[usual[::stride], usual[-1]])
    blend = np.column_stack([np.interp(sizes, knots, one) for one in np.eye(len(knots))])
    largest = min(sizes[-1], int(6 * (sizes[-1] * memory.density) ** 0.5) + 1)
    stored, dot = np.ogrid[: memory.features + 1, : largest + 1]
    dots = binom.pmf((stored + dot) / 2, stored, 0.5) * np.where(dot > 0, 2, 1)
    extras = binomial(memory.features - sizes[0], memory.density)[0][-1] + 1
    # Among few repeated items, each one's own lumps show in the sum.
    narrow = 4 if sum(c.count for c in memory.study.studied if c.repetitions > 1) < 16 else 0
    thinned = partial(_thinned, rate=memory.density, narrow=narrow)
    nodes = [_overlaps(*thinned(k)) + thinned(memory.features - k) for k in knots]
    padded = Knots(knots, *(_stack([node[i] for node in nodes]) for i in range(5)))
    return Grid(*_steps(memory), padded, sizes, blend * weights[:, None], dots, int(extras))


def _steps(memory: Memory) -> tuple[int, int]:
    background = own = 0.0
    for rates in map(memory.at, np.linspace(*PLAUSIBLE, 4)):
        step = memory.lure_sd(rates) / _STEPS_PER_SD
        background = max(background, 2 * memory.background_reach(rates, 0) / step)
        own = max(own, memory.own_reach(rates) / step)
    if background + own > _MAX_STEPS:
        raise ValueError(
            f"the likelihood would need a grid of {background + own:,.0f} steps, and the limit is "
            f"{_MAX_STEPS:,}; use fewer features or repetitions"
        )
    # The sum of a few cubes has a cusp at 0, which takes a finer grid.
    bonus = np.clip(48 / sum(items.count for items in memory.study.studied), 1, _ROUGH_BONUS)
    repeated = any(items.repetitions > 1 for items in memory.study.studied)
    bonus = np.clip(_ROUGH_BUDGET / (16 if repeated else 1) / background, 1, bonus)
    half = next_fast_len(int(bonus * background / 2) + 1, real=True)
    return 2 * half, 2 * next_fast_len(half + int(bonus * own / 2) + 16, real=True)


def _overlaps(overlaps: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Agreements, disagreements and their probability; by symmetry, agreements are the more."""
    nodes = [
        (agree, overlap - agree, weight * share * (1 if 2 * agree == overlap else 2))
        for overlap, weight in zip(overlaps, weights, strict=True)
        for agree, share in zip(*binomial(overlap, 0.5), strict=True)
        if 2 * agree >= overlap and abs(weight) * share > 1e-8
    ]
    return tuple(np.array(column) for column in zip(*nodes, strict=True))


def _thinned(trials: int, rate: float, narrow: float) -> tuple[np.ndarray, np.ndarray]:
    """A binomial whole if its variance is ``narrow``, or a few outcomes that match its moments."""
    (outcomes, masses), variance = binomial(trials, rate), trials * rate * (1 - rate)
    if variance < narrow or len(outcomes) <= 5:
        return outcomes, masses
    count, step = (
        (3, round((3 * variance) ** 0.5))
        if variance >= 4
        else (5, 1 + (variance > 1.2 and trials >= 8))
    )
    first = np.clip(round(trials * rate) - count // 2 * step, 0, trials - (count - 1) * step)
    kept = first + step * np.arange(count)
    few, every = (np.vander(x - trials * rate, count).T for x in (kept, outcomes))
    return kept, np.linalg.solve(few, every @ masses)


def _stack(rows: list[np.ndarray]) -> np.ndarray:
    width = max(map(len, rows))
    return np.stack([np.pad(row, (0, width - len(row))) for row in rows])
