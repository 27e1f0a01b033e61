"""Priors on the link scale, laid out like the free parameters."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import equinox as eqx
import numpy as np
lazy from scipy.linalg import block_diag

from jaxmem.core import Model, Prior
from jaxmem.core.checks import listed
from jaxmem.core.naming import level_name
from jaxmem.core.pytree import Pytree
from jaxmem.inference.layout import Layout
from jaxmem.inference.observed import EitherArray
from jaxmem.inference.problem import Problem
from jaxmem.inference.roles import Names
from jaxmem.io.tally import names
from jaxmem.tasks.design import Design

_LKJ = 2.0


class Spreads(Pytree):
    """The prior on how subjects, or items, differ in each of some coordinates.

    Each SD is ``HalfNormal(spread)``. Coordinates in one of ``blocks`` have LKJ(2) correlations.
    Those are held as *slants*: the entries of their Cholesky factor over the row's diagonal.
    """

    spread: EitherArray
    blocks: tuple[int, ...] = eqx.field(static=True)

    @property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and column of each slant."""
        rows, columns = np.nonzero(np.tril(np.equal.outer(self.blocks, self.blocks), -1))
        return rows, columns

    @property
    def power(self) -> np.ndarray:
        """A row of slants has the density ``(1 + their squares) ** (−power / 2)``."""
        return np.asarray(np.equal.outer(self.blocks, self.blocks).sum(1) + 2 * _LKJ - 1)

    def draw(self, rng: np.random.Generator, draws: int) -> tuple[np.ndarray, np.ndarray]:
        """SDs and slants."""
        size, rows = len(self.blocks), self.pairs[0]
        first, second, third = rng.spawn(3)
        squares = first.chisquare(self.power - np.bincount(rows, minlength=size), (draws, size))
        slants = second.standard_normal((draws, len(rows))) / np.sqrt(squares[:, rows])
        return np.abs(third.standard_normal((draws, size))) * self.spread, slants

    def factor(self, slants: EitherArray) -> EitherArray:
        """The Cholesky factors ``[..., size, size]`` of the correlations."""
        size, (rows, columns) = len(self.blocks), self.pairs
        places = np.zeros((size, size), np.int32)
        places[rows, columns] = np.arange(len(rows)) + 2
        places[np.diag_indices(size)] = 1
        xp, ends = slants.__array_namespace__(), np.ones((*slants.shape[:-1], 1), slants.dtype)
        lower = xp.concatenate([0 * ends, ends, slants], axis=-1)[..., places]
        return lower / xp.sqrt((lower**2).sum(-1, keepdims=True))


class Priors(NamedTuple):
    """The group's effects are ``centre + root·z``, with z standard normal."""

    centre: EitherArray
    root: EitherArray
    subjects: Spreads
    items: Spreads

    @classmethod
    def of(
        cls, problem: Problem, chosen: Mapping[str, Prior] | None, correlated: bool | Names = False
    ) -> Priors:
        layout = problem.layout
        priors = resolved(problem.model, problem.design, layout.free, chosen)
        joined = _joined(problem, correlated)
        parts = [_effects(layout, name, priors[name], chosen or {}) for name in layout.free]
        centres, covariances, spreads = zip(*parts, strict=True)
        blocks = [
            np.full(entry.stop - entry.start, -1) if entry.name in joined
            else np.full(entry.stop - entry.start, layout.of(entry.name)[0].start)
            if getattr(layout.regression(entry.name), "correlated", False)
            else np.arange(entry.start, entry.stop)
            for entry in layout.entries
        ]  # fmt: skip
        own = ~layout.shared
        subjects = Spreads(
            np.concatenate(spreads)[own], tuple(np.concatenate(blocks)[own].tolist())
        )
        shifted = [own.name for own in layout.regressions for _ in own.shifted]
        items = Spreads(
            np.array([priors[name].item_spread or priors[name].spread for name in shifted], float),
            tuple(-1 if name in joined else n for n, name in enumerate(shifted)),
        )
        root = np.linalg.cholesky(block_diag(*covariances))
        return cls(np.concatenate(centres), root, subjects, items)

    @property
    def precision(self) -> np.ndarray:
        return np.linalg.inv(self.root @ self.root.T)


def correlations(
    layout: Layout, priors: Priors, slants: np.ndarray, item_slants: np.ndarray
) -> dict[str, dict[str, np.ndarray]]:
    """Each ``correlation`` between subjects, and each ``item_correlation``, by its pair's names."""
    own = [name for entry in layout.entries if not entry.shared for name in entry.link_names]
    shifted = [name for x in layout.regressions for name in x.shift_names]
    found = {}
    for key, prior, labels, values in (
        ("correlation", priors.subjects, own, slants),
        ("item_correlation", priors.items, shifted, item_slants),
    ):
        lower = prior.factor(values) if values.size else values
        found[key] = {
            f"{labels[j]}, {labels[i]}": (lower[..., i, :] * lower[..., j, :]).sum(-1)
            for i, j in zip(*prior.pairs, strict=True)
        }
    return found


def resolved(
    model: Model, design: Design, free: list[str], chosen: Mapping[str, Prior] | None
) -> dict[str, Prior]:
    """The prior of each free parameter, with its median filled in and checked."""
    chosen = chosen or {}
    if not isinstance(chosen, Mapping) or not all(isinstance(p, Prior) for p in chosen.values()):
        raise TypeError("priors must map parameters to priors, as in {'mu': jm.Prior(1.5, sd=1)}")
    for name in having_priors(chosen):
        model.spec(name)
    if idle := [name for name in having_priors(chosen) if name not in free]:
        raise ValueError(f"{listed(idle)} is fixed, so it takes no prior; name it in free=")
    priors = {}
    for name in free:
        spec = design.spec(model, name)
        prior = chosen.get(name, Prior()).over(spec.prior)
        median = np.array(
            design.default(model, name) if prior.median is None else prior.median, float
        )
        shape = design.shape_of(model, name)
        if median.shape != shape:
            raise ValueError(f"the prior median of {name} must have shape {shape}")
        with np.errstate(divide="ignore", invalid="ignore"):
            inside = np.isfinite(spec.support.to_link(median.ravel())).all()
        if not (inside and spec.support.contains(median)):
            raise ValueError(
                f"the prior median of {name} must be {spec.support.description}, off the edge"
            )
        priors[name] = replace(prior, median=median.tolist())
    return priors


def having_priors(chosen: Mapping[str, Prior] | None) -> list[str]:
    """The parameters that keys such as ``mu`` and ``mu[strong]`` name."""
    return list(dict.fromkeys(str(key).partition("[")[0] for key in chosen or ()))


def _joined(problem: Problem, correlated: bool | Names) -> list[str]:
    """The parameters whose deviations are correlated with each other."""
    layout = problem.layout
    if isinstance(correlated, bool):
        return layout.free if correlated else []
    for name in names(correlated):
        problem.model.spec(name)
        if all(e.shared for e in layout.of(name)) and not getattr(
            layout.regression(name), "shifted", ()
        ):
            raise ValueError(f"{name} does not differ between subjects, so it cannot be correlated")
    return names(correlated)


def _effects(
    layout: Layout, name: str, prior: Prior, chosen: Mapping[str, Prior]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean and covariance of one parameter's effects, and the spread of each coordinate."""
    entries, regression = layout.of(name), layout.regression(name)
    scaled = regression or entries[0]

    def link(median: object) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return scaled.support.to_link(np.array(median, float).ravel() / scaled.unit)

    terms = [level_name(entry.level) for entry in entries]
    if regression is None:
        labels, spread = terms, np.full(len(entries), prior.spread)
        centre = np.tile(link(prior.median), (len(terms), 1))
        covariance = np.eye(len(terms)) * prior.sd**2
    else:
        # The average trial has the parameter's own prior. This is the same under any coding.
        labels, moments = list(regression.terms.effects), np.array(regression.terms.moments)
        average = np.outer(moments[0, 1:], moments[0, 1:])
        contrasts = 4 * (moments[1:, 1:] - average) / (prior.effect or prior.sd) ** 2
        covariance = np.linalg.inv(average / prior.sd**2 + contrasts)
        centre = np.outer(regression.terms.constant, link(prior.median))
        spread = prior.spread / np.array(regression.terms.widths)
    for key, own in chosen.items():
        if not key.startswith(f"{name}["):
            continue
        if (label := key[len(name) + 1 : -1]) not in labels or not key.endswith("]"):
            known = [f"{name}[{x}]" for x in labels if regression or entries[0].column]
            raise ValueError(
                f"there is no {key!r} to give a prior; there is {listed([name, *known])}"
            )
        index = labels.index(label)
        variance = covariance[index, index] if own.sd is None else own.sd**2
        covariance[index] = covariance[:, index] = 0
        covariance[index, index] = variance
        if own.median is not None:
            found = np.array(own.median) if regression else link(own.median)
            if np.size(found) not in (1, centre.shape[1]) or not np.isfinite(found).all():
                raise ValueError(f"{own.median} cannot be the prior median of {key}")
            centre[index] = found
        if own.spread is not None and label in terms:
            spread[terms.index(label)] = own.spread
    width = centre.shape[1]
    return centre.ravel(), np.kron(covariance, np.eye(width)), spread.repeat(width)
