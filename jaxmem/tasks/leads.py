"""A target's lead over its lures in a forced choice: simulated, or from their CDFs."""

from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import ndtr, ndtri, roots_sh_legendre

from jaxmem.core import EvidenceModel, StudyList
from jaxmem.core.study import Probes, Trials
from jaxmem.ops.draws import fine_uniform, secrets
from jaxmem.ops.splines import fit_spline, spline_on_grid
from jaxmem.tasks.axes import Axes, Storage, nodes
from jaxmem.tasks.building import Arrays, Builder
from jaxmem.tasks.emulation import GRIDS, ChoiceEmulator, Emulator
from jaxmem.tasks.tabulation import cdf_probe

_POINTS = 2561
_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Choices(Trials):
    """For each kind of trial: the target's class, the lures' class, and how many a list has."""

    study: StudyList
    comparisons: tuple[tuple[int, int, int], ...]
    alternatives: int

    @property
    def probes(self) -> tuple[Probes, ...]:
        return tuple(Probes(target, True, size) for target, _, size in self.comparisons)

    def evidence(self, model: EvidenceModel, key: Array) -> Array:
        """The target's lead over its best lure."""
        key, for_choice = jax.random.split(key)
        for_ties, for_order = secrets(for_choice, 2)
        x = model.evidence(key, self.study).clip(-1e20, 1e20)
        # Ties must fall at random, not as float32 rounds them.
        x += fine_uniform(for_ties, x.shape) * (3e-5 * abs(x) + 1e-20)
        parts = self.study.split(x)
        if len(self.comparisons) > 1 or self.study.is_related:
            # An item's number can stand for its serial position, or for its category.
            orders = self.study.split(fine_uniform(for_order, x.shape))
            parts = [part[jnp.argsort(order)] for part, order in zip(parts, orders, strict=True)]
        left, leads = dict(zip(self._rows(), parts, strict=True)), []
        for target, lure, size in self.comparisons:
            targets, left[target, True] = jnp.split(left[target, True], [size])
            lures, left[lure, False] = jnp.split(
                left[lure, False], [size * (self.alternatives - 1)]
            )
            leads.append(targets - lures.reshape(-1, size).max(0))
        return jnp.concatenate(leads)

    def correct(self, model: EvidenceModel) -> Array:
        """``∫ F_lure^(m − 1) dF_target``, with the ties inside each step of the grid split."""
        # Decision noise may be traced, so the grid just leaves room for it.
        scale, *ends = model.with_values({"noise": None}).evidence_range(self.study)
        low, high = np.arcsinh(np.array(ends) / scale)
        rows, x = self._rows(), scale * np.sinh(np.linspace(low - 2, high + 2, _POINTS))
        cdf = model.evidence_cdf(jnp.asarray(np.tile(x, (len(rows), 1))), self.study)
        cdf = jnp.pad(cdf, ((0, 0), (1, 1)), constant_values=(0, 1))
        places, weights = (x[:, None] for x in roots_sh_legendre(-(-self.alternatives // 2)))
        rates = []
        for target, lure, _ in self.comparisons:
            above, below = cdf[rows.index((target, True))], cdf[None, rows.index((lure, False))]
            beaten = (below[:, :-1] + places * jnp.diff(below)) ** (self.alternatives - 1)
            rates.append((jnp.diff(above) * (weights * beaten).sum(0)).sum())
        return jnp.stack(rates)

    def _rows(self) -> list[tuple[int, bool]]:
        return [kind[:2] for kind in self.study.probes]


@lru_cache(maxsize=64)
def splined(axes: Axes, storage: Storage, choices: Choices, builder: Builder) -> Emulator | None:
    """A spline through the transform's rates, unless it misses them."""
    count = len(axes.specs)
    size, terms = GRIDS[count][0], GRIDS[count][1] + 2 * count

    def build() -> Arrays:
        grid = list(product(*(nodes(spec, size, gentle=True) for spec in axes.specs)))
        jobs = np.split(np.array(grid), 7 if count == 1 else size)
        parts = builder.map("Tabulating", partial(_rates, axes, storage, choices), jobs)
        rates = np.concatenate(parts).reshape(*[size] * count, -1)
        coefficients = fit_spline(ndtri(rates.clip(1e-6, 1 - 1e-6)), count, terms)
        error = np.abs(ndtr(spline_on_grid(coefficients, count, size)) - rates).max()
        return {"coefficients": coefficients} if error < _TOLERANCE else {}

    key = ("spline", axes.names, storage, choices)
    probe = partial(cdf_probe, axes, storage, choices.study)
    kept = builder.stored(axes.held.thawed(), key, build, probe)
    return ChoiceEmulator(choices, storage, axes, 0, kept["coefficients"]) if kept else None


@jax.jit(static_argnums=(0, 1, 2))
def _rates(axes: Axes, storage: Storage, choices: Choices, points: Array) -> Array:
    return jax.lax.map(lambda point: choices.correct(storage(axes.at(point))), points)
