"""Multidimensional scaling, and the models that add biases of single stimuli to it."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import NON_NEGATIVE, REAL, SCALE, Each, Prior, Support, Value, option, param
from jaxmem.core.checks import one_of
from jaxmem.core.comparing import Summary
from jaxmem.core.gauges import Gauged
from jaxmem.models.similarity.choice import symmetric
from jaxmem.models.similarity.proximity import Scaler
from jaxmem.models.similarity.space import square


class MDS(Scaler):
    """Multidimensional scaling by maximum likelihood: ``D = c (Σ_m w_m |x_im − x_jm|^r)^(1/r)``.

    It is metric by default, and nonmetric with ``transform="monotone"``; see `Scaler`. For INDSCAL
    (Carroll and Chang, 1970), fit with ``shared="coordinates", free="weights"``.

    Examples
    --------
    >>> from jaxmem.tasks import Judgement
    >>> Judgement(2, pairs="unordered").mean_measure(MDS(coordinates=[[0], [3]])).tolist()
    [3.0]
    """


def _bias(symbol: str, meaning: str) -> Any:
    return param(None, Each(REAL), prior=Prior(sd=0.3, spread=0.2), symbol=symbol, meaning=meaning)


def _branches(tree: Sequence[Sequence[Hashable]]) -> tuple[tuple[Hashable, ...], ...]:
    return tuple(map(tuple, tree))


def _is_one_way(task: Any, data: Summary) -> bool:
    judged = np.isfinite(square(task, np.where(data.counts.any((0, 2)), 0, np.nan)[None])[0])
    return not np.triu(judged & judged.T, 1).any()


class SimilarityBias(Scaler):
    """Holman's (1979) additive similarity and bias model: ``p(i, j) = F[s(i, j) + r(i) + c(j)]``.

    Here ``D = d_ij − r_i − c_j``, and F is as in `Scaler`. The symmetric d is a distance, or with
    ``symmetric="free"`` each pair has a value in ``dissimilarities``: (1, 2), (1, 3), and so on.

    ``biases`` is ``separate``, ``equal`` (c = r) or ``opposite`` (c = −r). Asymmetry shows only
    r − c, and a free d absorbs r + c, so the default is separate with distances and otherwise
    opposite. Estimated biases sum to 0, where the intercept or the other bias can make up for that.

    ``tree`` lists clusters of stimuli. Each adds its length, in ``branches``, to d for the pairs
    that it separates.
    """

    row_bias: Value = _bias("r", "what each stimulus adds to a similarity when it comes first")
    column_bias: Value = _bias("c", "what it adds when it comes second")
    dissimilarities: Value = param(
        None, Each(REAL), prior=Prior(sd=1.0, spread=0.3), meaning="symmetric part for each pair"
    )  # fmt: skip
    branches: Value = param(
        None, Each(NON_NEGATIVE), prior=Prior(sd=0.7, spread=0.3),
        meaning="length of each cluster's branch",
    )  # fmt: skip
    symmetric: Literal["spatial", "free"] = option("spatial")
    biases: Literal["separate", "equal", "opposite"] | None = option(None)
    tree: tuple = eqx.field(default=(), static=True, kw_only=True, converter=_branches)

    @classmethod
    def hybrid(cls, tree: Sequence[Sequence[Hashable]] = (), **values: Any) -> Self:
        """Carroll's (1976) sum of a space and an additive tree, which is symmetric.

        The equal biases are the branches that end in single stimuli, with their sign reversed.
        """
        return cls(biases="equal", tree=tree, **values)  # type: ignore[arg-type]

    @property
    def tied(self) -> str:
        return self.biases or ("opposite" if self.symmetric == "free" else "separate")

    def validate(self) -> None:
        super().validate()
        one_of("symmetric", self.symmetric, ("spatial", "free"))
        one_of("biases", self.tied, ("separate", "equal", "opposite"))
        unused = "coordinates" if self.symmetric == "free" else "dissimilarities"
        self.refuse_given([unused], f"symmetric={self.symmetric!r}")
        self.refuse_given(["column_bias"] * (self.tied != "separate"), f"biases={self.tied!r}")
        self.refuse_given(["branches"] * (not self.tree), "no tree")

    def check(self, task: Any) -> None:
        super().check(task)
        for label in (label for cluster in self.tree for label in cluster):
            if label not in task.stimuli.labels:
                raise ValueError(f"the tree has a stimulus {label!r}, which the task lacks")

    def estimates(self, task: Any) -> bool:
        return super().estimates(task) and self.symmetric == "spatial"

    def uses(self, task: Any) -> Mapping[str, bool]:
        own = {**super().uses(task), "row_bias": True}
        own |= {"column_bias": True} if self.tied == "separate" else {}
        own |= {"branches": True} if self.tree else {}
        if self.symmetric == "free":
            own = {n: x for n, x in own.items() if n not in ("sensitivity", "metric", "weights")}
            own |= {"dissimilarities": True}
            own |= (
                {"intercept": bool((task.first == task.second).any())} if "intercept" in own else {}
            )
        return own

    def shapes(self, task: Any) -> Mapping[str, tuple[int, ...]]:
        count = len(task.stimuli)
        own = {"dissimilarities": (count * (count - 1) // 2,), "branches": (len(self.tree),)}
        return {**super().shapes(task), **own, "row_bias": (count,), "column_bias": (count,)}

    def defaults(self, task: Any) -> dict[str, Value]:
        unit, shapes = self.extent[1] if self.extent else 1, self.shapes(task)
        sizes = {"row_bias": 0, "column_bias": 0, "dissimilarities": 1.5, "branches": 0.5}
        return super().defaults(task) | {
            n: np.full(shapes[n], float(x * unit)) for n, x in sizes.items()
        }

    def units(self, task: Any) -> Mapping[str, float]:
        names = "row_bias", "column_bias", "dissimilarities", "branches"
        return {**super().units(task), **dict.fromkeys(names, self.judgement_unit(task))}

    def gauge(self, name: str, task: Any) -> Support | None:
        # Without a free intercept, the row biases' mean has that work to do.
        is_absorbed = self.transform != "ratio" and "intercept" not in self.held
        if name == "column_bias" or (
            name == "row_bias" and (is_absorbed or self.tied == "opposite")
        ):
            return Gauged(REAL, np.ones(len(task.stimuli)))
        return super().gauge(name, task)

    def started(self, task: Any, data: Summary) -> tuple[Self, list[str]]:
        if self.tied != "equal" and "row_bias" not in self.held and _is_one_way(task, data):
            raise ValueError(
                "no pair was judged in both orders, so no asymmetry shows; use biases='equal'"
            )
        return super().started(task, data)

    def dissimilarity(self, task: Any) -> Array:
        is_free, row = self.symmetric == "free", jnp.asarray(self.row_bias)
        apart = symmetric(jnp.asarray(self.dissimilarities), 0) if is_free else self.distances(task)
        for number, cluster in enumerate(self.tree):
            inside = np.array([label in cluster for label in task.stimuli.labels])
            apart += jnp.where(inside[:, None] != inside[None], self.branches[number], 0)
        column = {"equal": row, "opposite": -row}.get(self.tied, self.column_bias)
        return apart - row[:, None] - jnp.asarray(column)[None]


def _density(symbol: str, which: str) -> Any:
    return param(
        0.2, REAL, prior=Prior(sd=0.3, spread=0.15), plausible=(0.1, 0.5), symbol=symbol,
        meaning=f"weight of the density around the {which} stimulus",
    )  # fmt: skip


class DistanceDensity(Scaler):
    """Krumhansl's (1978) distance-density model, as a reconstruction: ``D = d_ij + α δ_i + β δ_j``.

    The density is ``δ_i = Σ_{k≠i} exp(−d_ik / h)``, which is a choice made here. Left out, h is
    half the mean distance. The model expects α and β to be positive, but they are not held so.
    """

    first_density: Value = _density("α", "first")
    second_density: Value = _density("β", "second")
    bandwidth: Value = param(
        None, SCALE, symbol="h", optional=True, meaning="reach of a neighbourhood"
    )

    def uses(self, task: Any) -> Mapping[str, bool]:
        return {
            **super().uses(task),
            "first_density": True,
            "second_density": True,
            "bandwidth": False,
        }

    def defaults(self, task: Any) -> dict[str, Value]:
        return super().defaults(task) | {
            "bandwidth": np.array(self.extent[1] if self.extent else 1.0)
        }

    def units(self, task: Any) -> Mapping[str, float]:
        names = "first_density", "second_density", "bandwidth"
        return {**super().units(task), **dict.fromkeys(names, self.judgement_unit(task))}

    def started(self, task: Any, data: Summary) -> tuple[Self, list[str]]:
        model, notes = super().started(task, data)
        note = "no pair was judged in both orders, so α − β shows only which was written first"
        return model, notes + [note] * _is_one_way(task, data)

    def dissimilarity(self, task: Any) -> Array:
        apart = self.distances(task)
        usual = apart.sum() / (2 * (apart.size - len(apart))) + 1e-12
        density = jnp.exp(-apart / (usual if self.bandwidth is None else self.bandwidth)).sum(1) - 1
        return apart + self.first_density * density[:, None] + self.second_density * density[None]
