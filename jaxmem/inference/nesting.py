"""Likelihood-ratio tests of one fit against another that contains it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import equinox as eqx
import numpy as np
from scipy.special import chdtrc

from jaxmem.core.checks import listed
from jaxmem.inference.estimates import UNIDENTIFIED, estimate, estimate_each
from jaxmem.inference.fitting import Fit
from jaxmem.inference.matching import places
from jaxmem.inference.observed import Drawn
from jaxmem.inference.replication import has_independent_trials, multinomial, simulated
from jaxmem.inference.statistics import bootstrap_p, saturated
from jaxmem.inference.uncertainty import probabilities
from jaxmem.runtime import progress_bar, slices

REPLICATES = 499
# In G² a trial: what rounding, and what two different tables or emulators, can leave.
_EXACT, _APPROXIMATE = 1e-7, 2e-3
_SHORTFALL = 0.5
# The share of groups that may lie outside the full model, as DPSD's do below chance.
_STRAYS = 0.1
_ON_EDGE = 1e-3
_AT_ONCE = 2**21


class Test(NamedTuple):
    """The total comes last, after each group's own if the two fits have the same groups."""

    lr: np.ndarray
    df: np.ndarray
    p: np.ndarray
    test: str


@dataclass(frozen=True)
class Pair:
    """Two fits, with the null's group and slot for each of the full one's that has trials."""

    null: Fit
    full: Fit
    fine: tuple[np.ndarray, np.ndarray]
    coarse: tuple[np.ndarray, np.ndarray]

    def table(self, natural: np.ndarray) -> np.ndarray:
        """The null's probabilities, in the full fit's shape."""
        table = np.ones_like(self.full.posed.observed.counts)
        table[self.fine] = probabilities(self.null.problem, natural, self.null.posed.observed)[
            self.coarse
        ]
        return table

    def simulate(self, replicates: int, rng: np.random.Generator) -> np.ndarray:
        """Counts ``[replicates, groups, slots, responses]`` from the fitted null."""
        problem, counts = self.null.problem, self.full.posed.observed.counts
        trials = counts.sum(-1).astype(np.int64)
        trials *= self.full.kept[:, None]
        if has_independent_trials(problem):
            table = np.nan_to_num(self.table(self.null.natural), nan=1)
            return multinomial(np.broadcast_to(trials, (replicates, *trials.shape)), table, rng)
        owner = np.zeros(len(trials), int)
        owner[self.fine[0]] = self.coarse[0]
        people = problem.layout.build(
            problem.model, self.null.natural[np.tile(owner, replicates)], idle=True
        )
        counts = simulated(self.full.tally.design, people, np.tile(trials, (replicates, 1)), rng)
        return counts.reshape(replicates, len(trials), *counts.shape[1:])

    def logliks(self, counts: np.ndarray) -> list[np.ndarray]:
        """``[replicates, groups]`` for the null and for the full model."""
        merged = np.zeros((len(counts), *self.null.posed.observed.counts.shape))
        np.add.at(np.moveaxis(merged, 0, 2), self.coarse, counts[:, *self.fine].swapaxes(0, 1))
        both = (self.null, merged), (self.full, counts.astype(float))
        return [
            estimate_each(fit.problem, fit.posed.observed, Drawn.of(own)).loglik
            for fit, own in both
        ]


def likelihood_ratio(
    names: tuple[str, str], null: Fit, full: Fit, kept: list[np.ndarray], bootstrap: int | None,
    seed: int, progress: bool,
) -> Test:  # fmt: skip
    """``kept`` has the groups of each fit that count."""
    if null.problem.penalty or full.problem.penalty:
        raise ValueError("a likelihood-ratio test needs maximum likelihood; fit without priors=")
    pair = _paired(names, null, full)
    on_edge = _lies_on_edge(pair)
    order = (
        places(full.tally.groups, null.tally.groups)
        if set(null.tally.groups) == set(full.tally.groups)
        else None
    )
    is_separate = not (null.problem.layout.shared.any() or full.problem.layout.shared.any())

    def gains(low: Any, high: Any) -> np.ndarray:
        """``[..., groups + 1]``, or the total alone. A group that fails in a replicate adds 0."""
        if order is None:
            return (high[..., kept[1]].sum(-1) - low[..., kept[0]].sum(-1))[..., None]
        each = np.where(kept[1], high - low[..., order], np.nan)
        return np.concatenate(
            [each if is_separate else each * np.nan, np.nansum(each, -1, keepdims=True)], -1
        )

    lr = 2 * gains(*(fit.table["loglik"].to_numpy() for fit in (null, full)))
    if on_edge is None or lr[-1] < -_SHORTFALL:
        raise ValueError(
            f"{names[0]!r} is not nested in {names[1]!r}, which cannot give its predictions"
        )
    lr = np.maximum(lr, 0)
    df = gains(*(fit.table["parameters"].to_numpy(float) for fit in (null, full)))
    df[-1] += full.problem.layout.joint.sum() - null.problem.layout.joint.sum()
    if df[-1] <= 0:
        raise ValueError(
            f"{names[1]!r} has no more parameters than {names[0]!r}, so there is nothing to test. "
            "Between-subject effects are tested in the fit's effects"
        )
    if not null.problem.design.is_plain:
        if bootstrap:
            raise ValueError(
                "the bootstrap needs one table of counts, without sequences or latencies"
            )
        bootstrap = 0
    if bootstrap is None:
        bootstrap = REPLICATES if on_edge or null.problem.dependences() else 0
    if not bootstrap:
        return Test(lr, df, np.where(df > 0, chdtrc(df, lr), np.nan), "chi-square")
    rng, drawn = np.random.default_rng(seed), []
    with progress_bar("Bootstrapping", bootstrap, progress) as advance:
        for part in slices(
            bootstrap, int(np.clip(_AT_ONCE // full.posed.observed.counts.size, 1, 125))
        ):
            drawn.append(2 * gains(*pair.logliks(pair.simulate(part.stop - part.start, rng))))
            advance(part.stop - part.start)
    return Test(lr, df, bootstrap_p(lr, np.concatenate(drawn)), f"bootstrap ({bootstrap})")


def _paired(names: tuple[str, str], null: Fit, full: Fit) -> Pair:
    (cells, fine), (among, coarse) = full.posed.observations(), null.posed.observations()
    if (index := places(cells, among)) is None:
        raise ValueError(
            f"{names[0]!r} divides the data by {listed(c for c in among if c not in cells)}, which "
            f"{names[1]!r} does not use, so they cannot be matched. Write the null in the same "
            "columns, as in \"~ I(depth == 'c')\", or add the column to both fits' by="
        )
    if null.tally.counts.shape[-1] != full.tally.counts.shape[-1]:
        raise ValueError(f"{names[0]!r} and {names[1]!r} have rating scales of different sizes")
    return Pair(null, full, fine, (coarse[0][index], coarse[1][index]))


def _lies_on_edge(pair: Pair) -> bool | None:
    """Fit the full model to what the null expects at some arbitrary values.

    None if it cannot match that. Otherwise, whether it must go to a boundary or lose a parameter.
    """
    null, full, layout = pair.null.problem, pair.full.problem, pair.null.problem.layout
    is_exact = {null.label, full.label} == {"exact"}
    if not (is_exact and null.design.is_plain):
        # An approximate likelihood cannot tell nested from similar, so the settings must agree.
        unset = dict.fromkeys(full.layout.free) | {"emulators": ()}
        held = (own.model.freeing(()).with_values(unset) for own in (null, full))
        agree = set(layout.free) <= set(full.layout.free) and eqx.tree_equal(*held)
        if not (agree or full.model.contains(null.model)):
            return None
    if not null.is_table:
        # There is no expected table to fit.
        return True
    links = layout.coordinates(null.guess(pair.null.tally.counts), "link")
    widths = layout.per_coordinate([layout.width(entry) for entry in layout.entries])
    links += np.random.default_rng(0).normal(0, 0.2, links.shape) / widths
    natural = layout.natural(links.clip(*layout.limits), "link")
    shared = layout.per_value([entry.shared for entry in layout.entries])
    observed = pair.full.posed.observed
    trials = observed.counts.sum(-1, keepdims=True)
    expected = trials * pair.table(np.where(shared, pair.null.natural, natural))
    found, present = estimate(full, observed._replace(counts=expected)), trials.any((1, 2))
    misfit = 2 * (saturated(expected) - found.loglik)[present] / trials.sum((1, 2))[present]
    allowed = _EXACT if is_exact else _APPROXIMATE
    if (~(misfit < allowed)).mean() > _STRAYS:
        return None
    working, (low, high) = full.layout.coordinates(found.values, "working"), full.box()
    edges = ((working < low + _ON_EDGE) | (working > high - _ON_EDGE)).any(1)
    return bool((edges | (found.outcome == UNIDENTIFIED))[present].mean() > 0.25)
