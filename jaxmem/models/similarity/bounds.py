"""The decision bounds of general recognition theory, for two categories."""

from collections.abc import Mapping
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import MAGNITUDE, REAL, SCALE, Each, Prior, Support, Value, option, param
from jaxmem.core.checks import is_traced, one_of
from jaxmem.core.decision import FLOOR
from jaxmem.core.gauges import Direction
from jaxmem.models.similarity.declarations import check_trained, decay, radius
from jaxmem.models.similarity.gcm import Attending, centroids
from jaxmem.models.similarity.percepts import turned
from jaxmem.ops.exemplars import summed
from jaxmem.ops.normal import bivariate_normal_cdf, normal_cdf, normal_points
from jaxmem.ops.quadratic_forms import Form, sides
from jaxmem.tasks import Categorization, randomization

type Bound = Literal[
    "linear", "minimum_distance", "independent", "bilinear", "quadratic", "optimal", "exemplar"
]

_OWN = {
    "linear": ("normal", "offset"),
    "minimum_distance": (),
    "independent": ("cutoffs",),
    "bilinear": ("normal", "offset", "second_normal", "second_offset"),
    "quadratic": ("coefficients",),
    "optimal": (),
    "exemplar": ("offset",),
}
_DIRECTIONS = "normal", "second_normal", "coefficients"
_POINTS = 2**11


def _direction(meaning: str) -> Any:
    return param(None, Each(REAL), prior=Prior(sd=0.4, spread=0.25), meaning=meaning)


def _offset(meaning: str) -> Any:
    return param(None, REAL, prior=Prior(sd=0.5, spread=0.3), meaning=meaning)


class DecisionBound(Attending):
    """A percept is the stimulus plus normal ``noise`` on each dimension. The response is 2 if
    ``h(percept)`` is above 0, and otherwise 1 (Ashby and Gott, 1988). With u the percept less the
    mean of the trained stimuli, ``bound`` gives h:

    - ``linear``: ``normal·u − offset``, where ``normal`` is scaled to length 1;
    - ``minimum_distance``: the line midway between the categories' means;
    - ``independent``: a decision on each dimension, at ``cutoffs`` on u, and a guess if they
      differ;
    - ``bilinear``: two lines. The category ``inside`` is the one that needs both on its side;
    - ``quadratic``: ``coefficients`` times 1, each of ``v = u / radius``, and each product
      ``v_m v_n`` with m ≤ n, where the radius is the root mean square of u over them;
    - ``optimal``: the log ratio of the categories' normal densities, with the means, covariances
      and shares of the trained stimuli;
    - ``exemplar``: the `GCM`'s summed similarity to category 2, less that to 1, less ``offset``.

    ``criterion_noise`` is added to h in the last three. In the others it could not be told from
    perceptual noise. The exemplar bound has it by default, and perceptual noise only if that is
    given.
    """

    noise: Value = param(
        None, SCALE, prior=Prior(sd=0.7, spread=0.5), symbol="σp",
        meaning="SD of the percept on each dimension"
    )  # fmt: skip
    criterion_noise: Value = param(
        None, MAGNITUDE, prior=Prior(sd=0.7, spread=0.5), symbol="σc", meaning="SD of the criterion"
    )  # fmt: skip
    offset: Value = _offset("where the bound lies")
    second_offset: Value = _offset("where the second line lies")
    normal: Value = _direction("direction across the line, towards category 2")
    second_normal: Value = _direction("the same for the second line")
    coefficients: Value = _direction("those of the quadratic bound, scaled to length 1")
    cutoffs: Value = param(
        None, Each(REAL), prior=Prior(sd=0.5, spread=0.3), meaning="the criterion on each dimension"
    )  # fmt: skip
    bound: Bound = option("linear")
    inside: int = option(2)

    def validate(self) -> None:
        super().validate()
        one_of("bound", self.bound, tuple(_OWN))
        if self.inside not in (1, 2):
            raise ValueError(f"inside must be 1 or 2, got {self.inside!r}")
        unused = {name for names in _OWN.values() for name in names} - set(_OWN[self.bound])
        unused |= set() if self.is_curved else {"criterion_noise"}
        unused |= set() if self.bound == "exemplar" else {"attention"}
        self.refuse_given(sorted(unused), f"bound={self.bound!r}")
        for name in _DIRECTIONS:
            for value in jax.tree.leaves(getattr(self, name)):
                if not is_traced(value) and not np.any(value, -1).all():
                    raise ValueError(f"{name} is a direction, so it cannot be all 0")

    @property
    def is_curved(self) -> bool:
        return self.bound in ("quadratic", "optimal", "exemplar")

    def check(self, task: Any) -> None:
        if task.responses != 2:
            raise ValueError(
                f"a decision bound divides two categories, but the task has {task.responses}"
            )
        if self.bound == "bilinear" and task.coordinates.shape[1] == 1:
            raise ValueError("a bilinear bound needs two or more dimensions")
        check_trained(self, task)

    def label(self, task: Any) -> str:
        is_closed = not self.is_curved or (self.bound == "exemplar" and self.noise is None)
        return "exact" if is_closed else "numerical"

    def uses(self, task: Any) -> Mapping[str, bool]:
        own = {"lapse": False, "noise": True} | dict.fromkeys(_OWN[self.bound], True)
        own |= (
            {"normal": False} if self.bound == "linear" and task.coordinates.shape[1] == 1 else {}
        )
        if self.bound == "exemplar":
            return own | {**super().uses(task), "noise": False, "criterion_noise": True}
        return own | ({"criterion_noise": False} if self.is_curved else {})

    def needs(self, name: str, task: Any) -> bool:
        return name != ("noise" if self.bound == "exemplar" else "criterion_noise")

    def shapes(self, task: Any) -> Mapping[str, tuple[int, ...]]:
        (axes,) = shape = task.coordinates.shape[1:]
        own = dict.fromkeys(("normal", "second_normal", "cutoffs", "attention"), shape)
        return own | {"coefficients": ((axes + 1) * (axes + 2) // 2,)}

    def defaults(self, task: Any) -> dict[str, Value]:
        """The bound starts where a model with no free bound would have it."""
        (normal, offset), xp = _midway(task), task.coordinates.__array_namespace__()
        size, own = radius(task.exemplars), super().defaults(task)
        own |= {
            "noise": size / 3,
            "criterion_noise": np.array(0.2),
            "normal": normal,
            "offset": offset,
        }
        if self.bound == "bilinear":
            aside = xp.eye(len(normal))[xp.argmin(abs(normal))]
            aside = _unit(aside - normal * (aside @ normal))
            beyond = offset + size / 3 * (1 if self.inside == 1 else -1)
            own |= {"normal": _unit(normal + aside), "second_normal": _unit(normal - aside)}
            own |= {"offset": beyond, "second_offset": beyond}
        elif self.bound == "quadratic":
            constant, linear, square = _optimal(task)
            upper = (square * (2 - np.eye(len(linear))))[np.triu_indices(len(linear))]
            own["coefficients"] = _unit(xp.concatenate([constant[None], linear, upper]) + 1e-9)
        elif self.bound == "exemplar":
            own |= {
                "offset": np.array(0.0),
                "criterion_noise": _evidence(task) / 2,
                "noise": size / 10,
            }
        own["cutoffs"] = _centred(task, centroids(task)).mean(0)
        given = {
            name: jax.tree.leaves(getattr(self, name))
            for name in (*_DIRECTIONS, "offset", "second_offset")
        }
        return own | {name: found[0] for name, found in given.items() if found}

    def units(self, task: Any) -> Mapping[str, float]:
        own = dict.fromkeys(("noise", "offset", "second_offset", "cutoffs"), radius(task.exemplars))
        if self.bound == "exemplar":
            own |= dict.fromkeys(("offset", "criterion_noise"), _evidence(task))
        return {**super().units(task), **own}

    def gauge(self, name: str, task: Any) -> Support | None:
        if name not in _DIRECTIONS or name not in _OWN[self.bound]:
            return None
        reference = np.asarray(self.defaults(task)[name], float)
        return Direction(reference) if reference.ndim == 1 else None

    def _lines(self, task: Any) -> tuple[Array, Array]:
        """The normals ``[lines, dimensions]`` and offsets of the bounds that are straight."""
        if self.bound == "minimum_distance":
            return tuple(jnp.asarray(own)[None] for own in _midway(task))  # type: ignore[return-value]
        if self.bound == "independent":
            signs = jnp.where(_midway(task)[0] < 0, -1.0, 1.0)
            return jnp.diag(signs), signs * self.cutoffs
        values = [jnp.asarray(getattr(self, name)) for name in _OWN[self.bound]]
        return jnp.stack([_unit(own) for own in values[::2]]), jnp.stack(values[1::2])

    def _quadric(self, task: Any) -> tuple[Array, Array, Array]:
        if self.bound == "optimal":
            return tuple(map(jnp.asarray, _optimal(task)))  # type: ignore[return-value]
        own, axes = _unit(jnp.asarray(self.coefficients)), task.coordinates.shape[1]
        upper = jnp.zeros((axes, axes), own.dtype).at[np.triu_indices(axes)].set(own[axes + 1 :])
        return own[0], own[1 : axes + 1], (upper + upper.T) / 2

    def discriminant(self, task: Any, points: Array) -> Array:
        """h at ``points[n, dimensions]``, or for straight bounds each line's, as ``[n, lines]``."""
        if self.bound == "exemplar":
            signed = jnp.diff(jnp.asarray(task.members), axis=1)
            return summed(points, jnp.asarray(task.exemplars), signed, decay(self)) - self.offset
        if not self.is_curved:
            normals, offsets = self._lines(task)
            return turned(normals[None], _centred(task, points)) - offsets[None]
        (constant, linear, square), v = (
            self._quadric(task),
            _centred(task, points) / radius(task.exemplars),
        )
        return (constant + (v * (linear[None] + turned(square[None], v))).sum(1))[:, None]

    def categorize(self, task: Any) -> Array:
        probes = jnp.asarray(task.probes)
        if self.bound == "exemplar":
            moved = probes[:, None]
            if self.noise is not None:
                moved += (
                    self.noise * normal_points(_POINTS, probes.shape[1]).astype(probes.dtype)[None]
                )
            h = self.discriminant(task, moved.reshape(-1, probes.shape[1])).reshape(len(probes), -1)
            z = h / jnp.maximum(self.criterion_noise, 1e-9)
            return normal_cdf(jnp.stack([-z, z], -1)).mean(1)
        h = self.discriminant(task, probes)
        if self.is_curved:
            (_, linear, square), size = self._quadric(task), radius(task.exemplars)
            slope = linear[None] + 2 * turned(square[None], _centred(task, probes) / size)
            spread, variance = (
                self.noise / size,
                jnp.zeros(1) + (0 if self.criterion_noise is None else self.criterion_noise**2),
            )
            return sides(Form(h[:, 0], spread * slope, spread**2 * square[None], variance))
        z = h / self.noise
        if self.bound == "bilinear":
            z, normals = z if self.inside == 2 else -z, self._lines(task)[0]
            within = bivariate_normal_cdf(z[:, 0], z[:, 1], (normals[0] * normals[1]).sum())
            both = jnp.stack([1 - within, within], -1) + FLOOR
            return both if self.inside == 2 else both[:, ::-1]
        agreed = normal_cdf(jnp.stack([-z, z], -1)).prod(1)
        return agreed + (1 - agreed.sum(1, keepdims=True)) / 2 if z.shape[1] > 1 else agreed

    def respond(self, task: Any, rows: np.ndarray, key: Array) -> Array:
        probes = jnp.asarray(task.probes)[rows]
        z = jax.random.normal(key, (len(rows), probes.shape[1] + 1), jnp.float32)
        h = self.discriminant(
            task, probes if self.noise is None else probes + self.noise * z[:, 1:]
        )
        above = (h if self.criterion_noise is None else h + self.criterion_noise * z[:, :1]) > 0
        if self.bound == "independent":
            return 1 + jnp.where(above.all(1) | ~above.any(1), above[:, 0], z[:, 0] > 0)
        return 1 + (above.all(1) if self.inside == 2 else above.any(1))

    def example_task(self) -> Categorization:
        return randomization(covariances=[[[1, 0.4], [0.4, 1]], [[0.6, -0.2], [-0.2, 1.5]]])


def _unit(vector: Any) -> Any:
    return vector / ((vector**2).sum() + 1e-30) ** 0.5


def _centred(task: Any, points: Any) -> Any:
    return points - task.exemplars.mean(0)[None]


def _evidence(task: Any) -> Any:
    """About how large a difference of summed similarities is."""
    return task.frequencies.sum() / 16


def _midway(task: Any) -> tuple[Any, Any]:
    first, second = _centred(task, centroids(task))
    normal = _unit(second - first + 1e-9 * radius(task.exemplars))
    return normal, (normal * (first + second)).sum() / 2


def _optimal(task: Any) -> tuple[Any, Any, Any]:
    """The constant, linear and square parts of the log ratio, for standardised stimuli."""
    xp, parts = task.coordinates.__array_namespace__(), []
    points = _centred(task, task.exemplars) / radius(task.exemplars)
    for weights in task.members.T:
        shares = (weights / weights.sum())[:, None]
        mean = (shares * points).sum(0)
        gaps = points - mean[None]
        covariance = (shares[..., None] * gaps[..., None] * gaps[:, None]).sum(0)
        # A category on a line has no density.
        precision = xp.linalg.inv(covariance + 1e-6 * xp.eye(len(mean)))
        linear = (precision * mean[None]).sum(1)
        constant = (
            xp.log(weights.sum()) + (xp.linalg.slogdet(precision)[1] - (linear * mean).sum()) / 2
        )
        parts.append((constant, linear, -precision / 2))
    return tuple(xp.asarray(second - first) for first, second in zip(*parts, strict=True))  # type: ignore[return-value]
