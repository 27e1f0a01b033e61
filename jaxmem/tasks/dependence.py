"""How much the probes of one list resemble each other, through the traces that they share.

The covariance of two probes' ratings is expanded in Legendre polynomials of their evidence
ranks. The coefficients do not depend on the criteria, so one simulation serves every subject
whose memory parameters are close.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import jax
import numpy as np
from numpy.polynomial import legendre
lazy from scipy.stats import rankdata

from jaxmem.core import EvidenceModel
from jaxmem.core.study import Trials
from jaxmem.tasks.lists import CHUNK, simulated_evidence

_LISTS = 1000
_ANCHOR_STEP = 0.5


@dataclass(frozen=True)
class Dependence:
    """The within-list dependence of one recognition task."""

    memory: Callable[[EvidenceModel], EvidenceModel]
    study: Trials
    lists: int

    def excess(
        self,
        model: EvidenceModel,
        probabilities: np.ndarray,
        counts: np.ndarray,
        scores: np.ndarray,
    ) -> np.ndarray:
        """What dependence adds to the variance of each group's score, ``[groups, P, P]``.

        ``model`` has a leading group axis, ``probabilities`` and ``counts`` are
        ``[groups, rows, ratings]``, and ``scores[..., P]`` is the gradient of each log probability.
        """
        sizes = np.array([kind.size for kind in self.study.probes])
        trials = counts.sum(-1)
        # More trials than the task describes are taken to come from further lists like it.
        lists = np.maximum(self.lists, (trials / sizes).max(1))
        basis = _basis(model.dependence_order)
        ranks = 2 * np.cumsum(probabilities, axis=-1) - 1
        integrals = legendre.legval(ranks, legendre.legint(basis, lbnd=-1) / 2)
        shares = np.diff(integrals, axis=-1, prepend=0) * trials[..., None]
        loadings = (np.moveaxis(shares, 0, 2) @ scores).reshape(len(counts), -1, scores.shape[-1])
        excess = np.empty((len(counts), *loadings.shape[-1:] * 2))
        for groups, moments in self._moments(model):
            excess[groups] = loadings[groups].mT @ (moments @ loadings[groups])
        return excess / lists[:, None, None]

    def _moments(self, model: EvidenceModel) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The groups that share each anchor, and the covariances there."""
        anchors = {
            name: jax.tree.map(lambda v, s=spec.support: _anchor(v, s), getattr(model, name))
            for name, spec in model.specs().items()
            if name != "criteria"
        }
        anchored = model.with_values(anchors | {"criteria": None, "emulators": ()})
        leaves, structure = jax.tree.flatten(anchored)
        unique, index = np.unique(np.column_stack(leaves), axis=0, return_inverse=True)
        for number, row in enumerate(unique):
            moments = _simulated(self.memory, self.study, structure, tuple(row))
            yield index.ravel() == number, moments


def _basis(order: int) -> np.ndarray:
    return np.diag(np.sqrt(2 * np.arange(order + 1) + 1))[:, 1:]


def _anchor(value: np.ndarray, support: Any) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return support.from_link(np.round(support.to_link(value) / _ANCHOR_STEP) * _ANCHOR_STEP)


@lru_cache(maxsize=4096)
def _simulated(memory: Callable, study: Trials, structure: Any, values: tuple) -> np.ndarray:
    """Covariances ``[rows × order] * 2``, averaged over pairs of probes; 0 for one with itself."""
    model = memory(jax.tree.unflatten(structure, [np.asarray(value) for value in values]))
    sizes = np.array([kind.size for kind in study.probes])
    sums, own, order = [], [], model.dependence_order
    for part in simulated_evidence(model, study, _LISTS // CHUNK):
        ranks = 2 * (rankdata(part) - 0.5) / part.size - 1
        terms = _basis(order).T @ legendre.legvander(ranks, order).T
        terms -= terms.mean(1, keepdims=True)
        sums.append(terms.reshape(order, *part.shape).sum(-1))
        own.append(terms @ terms.T)
    moments = np.einsum("rjl,skl->rjsk", sums, sums)
    moments[np.arange(len(sizes)), :, np.arange(len(sizes))] -= own
    moments /= _LISTS * np.outer(sizes, sizes)[:, None, :, None]
    return moments.reshape(len(sizes) * order, -1)
