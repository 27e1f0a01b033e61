"""The base class of every model."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import fields, replace
from functools import cache, partial
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import numpy as np

from jaxmem.core.checks import is_traced, listed
from jaxmem.core.parameter import Levels, Spec, Value, level_of, packed, show
from jaxmem.core.pytree import Pytree


class Model(Pytree):
    """An immutable pytree whose keyword-only fields, declared by `param`, are its parameters."""

    likelihood: ClassVar[str] = "exact"
    """``exact`` for a closed form, ``numerical`` for a transform, in item recognition."""

    multimodal: ClassVar[bool] = False
    """Whether a fit that looks sound may be a local maximum, so that every fit needs restarts."""

    is_rough: ClassVar[bool] = False
    """Whether the likelihood has kinks or jumps, so that a maximum may have a slope."""

    has_jumps: ClassVar[bool] = False
    """Whether it has jumps, whose cost to a sampler no shorter step can lower."""

    lightness: ClassVar[int] = 1
    """How many times the usual batch of simulated trials fits in a CPU's cache."""

    emulators: tuple = eqx.field(default=(), static=True, kw_only=True, repr=False)
    """The learned likelihoods that `jaxmem.emulate` has given it."""

    def __check_init__(self) -> None:
        self.validate()

    def __repr__(self) -> str:
        names = (field.name for field in fields(self) if field.repr)
        shown = ", ".join(f"{name}={show(getattr(self, name))}" for name in names)
        return f"{type(self).__name__}({shown})"

    @classmethod
    def specs(cls) -> dict[str, Spec]:
        """Each parameter's declaration, by name."""
        return _specs(cls)

    @classmethod
    def spec(cls, name: str) -> Spec:
        """One parameter's declaration, or an error that lists the parameters."""
        if name not in cls.specs():
            raise ValueError(
                f"{cls.__name__} has no parameter {name!r}; it has {listed(cls.specs(), 20)}"
            )
        return cls.specs()[name]

    def spec_for(self, name: str, task: Any) -> Spec:
        """The declaration with the ranges that suit one task."""
        return self.spec(name)

    def shape_of(self, name: str, task: Any) -> tuple[int, ...]:
        """That of one subject's value of a parameter."""
        support = self.spec(name).support
        return (support.length(task.responses),) if support.vector else ()

    def check(self, task: Any) -> None:
        """Raise if a task that it can do lacks something that it needs."""

    def freeing(self, freed: Collection[str], held: Collection[str] = ()) -> Self:
        """The model, told how a fit departs from what is free by default."""
        return self

    def contains(self, other: Model) -> bool:
        """Whether a model with other options is known to be a special case of this one."""
        return False

    def validate(self) -> None:
        """Raise if a value lies outside its support. Traced values cannot be checked."""
        for name, spec in self.specs().items():
            value = getattr(self, name)
            if value is None and spec.default is not None:
                raise ValueError(f"{name} must be {spec.support.description}, got None")
            for leaf in jax.tree.leaves(value):
                if np.ndim(leaf) < spec.support.axes == 1:
                    raise ValueError(f"{name} must be a sequence, such as [{show(leaf)}]")
                if np.ndim(leaf) < spec.support.axes:
                    raise ValueError(f"{name} must be a matrix, with a column for each dimension")
                if not is_traced(leaf) and not spec.support.contains(np.asarray(leaf)):
                    raise ValueError(f"{name} must be {spec.support.description}, got {show(leaf)}")

    def replace(self, **values: Value) -> Self:
        """A copy with some fields changed, checked like a new model."""
        return replace(self, **values)

    def with_values(self, values: Mapping[str, Value]) -> Self:
        """A copy with some fields changed and nothing checked, for values known to be valid."""
        copy = object.__new__(type(self))
        for field in fields(self):
            object.__setattr__(copy, field.name, values.get(field.name, getattr(self, field.name)))
        return copy

    def varied(self) -> dict[str, Levels]:
        """The parameters that are given as `Levels`."""
        values = {name: getattr(self, name) for name in self.specs()}
        return {name: value for name, value in values.items() if isinstance(value, Levels)}

    def at(self, labels: Mapping[str, Hashable]) -> Self:
        """The model on trials with these column values, taking the matching level of each."""
        chosen = {}
        for name, levels in self.varied().items():
            if labels.keys().isdisjoint(levels.columns):
                continue
            chosen[name] = levels.within(labels)
            if chosen[name] is None:
                applies = self.applies(name).items()
                if all(labels.get(column, only) == only for column, only in applies):
                    levels.check(
                        level_of(packed([c for c in levels.columns if c in labels]), labels)
                    )
                chosen[name] = levels.values[0]
        return self.with_values(chosen)

    def batch_shape(self) -> tuple[int, ...]:
        """The leading axes of a model that holds values for many subjects."""
        shapes = {
            np.shape(leaf)[: np.ndim(leaf) - spec.support.axes]
            for name, spec in self.specs().items()
            for leaf in jax.tree.leaves(getattr(self, name))
        } - {()}
        if len(shapes) > 1:
            raise ValueError(f"parameters have different leading axes: {listed(sorted(shapes))}")
        return shapes.pop() if shapes else ()

    def broadcast(self, subjects: int) -> Self:
        """The model with a leading subject axis on every value, as NumPy views."""

        def repeated(leaf: Value, axes: int) -> np.ndarray:
            leaf = np.asarray(leaf, np.float64)
            return np.broadcast_to(leaf, (subjects, *leaf.shape[leaf.ndim - axes :]))

        return self.with_values(
            {
                name: jax.tree.map(partial(repeated, axes=spec.support.axes), getattr(self, name))
                for name, spec in self.specs().items()
            }
        )

    def example_task(self) -> Any:
        """A small standard design."""
        raise TypeError(f"{type(self).__name__} defines no example_task(); pass a task")

    def defaults(self, task: Any) -> dict[str, Value]:
        """Values for the parameters whose declared default is None."""
        return {}

    def needs(self, name: str, task: Any) -> bool:
        """Whether a parameter that is None must be given its default, for this task."""
        return not self.spec(name).optional

    def idle(self, task: Any) -> set[str]:
        """The parameters that belong to its other tasks."""
        return set()

    def applies(self, name: str) -> Mapping[str, Hashable]:
        """The column values of the only trials that depend on a parameter."""
        return dict(self.spec(name).applies)

    def unit(self, name: str, task: Any) -> float:
        """The size that the working and link scales of a parameter count in."""
        return 1.0

    def free_by_default(self, task: Any, vary: Mapping[str, str]) -> set[str]:
        """The parameters that this task identifies."""
        return {name for name, spec in self.specs().items() if spec.free}

    def working_set(self, task: Any) -> int:
        """About how many numbers one subject's simulation holds at once, to bound a batch."""
        return 1

    def smoothing(self, task: Any) -> dict[str, Value]:
        """Values that fitting needs where the likelihood would otherwise be a staircase."""
        return {}

    def for_sampling(self) -> tuple[Self, list[str]]:
        """The model with any wall in its likelihood softened for NUTS, and notes that say so."""
        return self, []

    def is_stepped(self, task: Any) -> np.ndarray:
        """For each subject, whether the true likelihood has steps that ``task`` smooths over."""
        return np.zeros(self.batch_shape(), bool)


def check_is_model(model: Any) -> None:
    if not isinstance(model, Model):
        raise TypeError(f"expected a model such as jm.models.UVSD(), got {model!r}")


@cache
def _specs(cls: type[Model]) -> dict[str, Spec]:
    specs = {f.name: f.metadata["spec"] for f in fields(cls) if "spec" in f.metadata}
    # Scalars first, so that inherited criteria do not lead every table.
    return dict(sorted(specs.items(), key=lambda item: item[1].support.vector))
