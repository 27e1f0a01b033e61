"""What `fit`, `sample` and `recover` share: a model, its design, and which parameters are free."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from jaxmem.core import Model, Value
from jaxmem.core.checks import listed
from jaxmem.core.model import check_is_model
from jaxmem.core.parameter import show
from jaxmem.core.pytree import Pytree
from jaxmem.inference.layout import Entry, Layout
from jaxmem.inference.preparation import Workshop
from jaxmem.io.tally import Tally, names, tally
from jaxmem.tasks.base import Likelihood
from jaxmem.tasks.cycles import Accelerated
from jaxmem.tasks.design import Design, Tasks
from jaxmem.tasks.emulation import Emulator

type Names = str | Iterable[str] | None
type Fixed = Mapping[str, Value] | Names

MAX_PARAMETERS = 400


@dataclass(frozen=True)
class Roles:
    """The user's choices of what is fixed, freed, shared and varied, checked against the model."""

    model: Model
    fixed: frozenset[str]
    freed: frozenset[str]
    shared: frozenset[str]
    vary: Mapping[str, str]

    @classmethod
    def of(
        cls, model: Model, fixed: Fixed, free: Names, shared: Names, vary: Mapping[str, str] | None
    ) -> Roles:
        check_is_model(model)
        if not isinstance(vary or {}, Mapping) or not all(
            isinstance(column, str) for column in (vary or {}).values()
        ):
            raise TypeError("vary must map each parameter to one column, as in {'mu': 'condition'}")
        held, freed, common, vary = names(fixed), names(free), names(shared), dict(vary or {})
        for name in (*held, *freed, *common, *vary):
            model.spec(name)
        for argument, others in (("free", freed), ("shared", common), ("vary", vary)):
            if both := sorted(set(held) & set(others)):
                raise ValueError(f"{listed(both)} cannot be in both fixed and {argument}")
        if isinstance(fixed, Mapping):
            model = model.replace(**fixed)
        if model.batch_shape():
            raise ValueError("the model to fit must hold one set of values, not one per subject")
        # Sharing or varying a parameter asks for it to be estimated.
        freed += [*common, *vary]
        vary = {name: levels.column for name, levels in model.varied().items()} | vary
        return cls(model, frozenset(held), frozenset(freed), frozenset(common), vary)

    def pooled(self) -> Roles:
        """The roles with no differences between groups."""
        return replace(self, shared=frozenset(self.model.specs()))

    def tally(self, data: pd.DataFrame, task: Tasks | None, by: Names, pool: Names) -> Tally:
        return tally(
            data, self.model, task, by=names(by), conditions=self.vary.values(), pool=names(pool)
        )

    def resolve(self, design: Design) -> tuple[Model, list[str], list[str]]:
        """The model with every value filled in, its free parameters, and notes for the user."""
        model, notes = design.bind(self.model), []
        wanted = (design.free_by_default(model, self.vary) | self.freed) - self.fixed
        if idle := sorted(wanted & design.lead.ignores(model)):
            raise ValueError(f"{listed(idle)} plays no part in {type(design.lead).__name__}")
        free = [name for name in model.specs() if name in wanted]
        unset = [name for name in free if getattr(model, name) is None]
        model = model.with_values({name: model.defaults(design.lead)[name] for name in unset})
        for task in design.tasks:
            if (values := model.smoothing(task)) and self.fixed.isdisjoint(values):
                model = model.with_values(values)
                chosen = " and ".join(f"{name} is set to {show(x)}" for name, x in values.items())
                notes.append(
                    f"{chosen}, because the evidence in this design is a lattice, whose steps "
                    "would otherwise make the likelihood rough"
                )
        notes += [
            f"each level of {column!r} is taken to be a list of its own; items mixed in one list "
            "need a task with classes"
            for name, column in self.vary.items()
            if model.spec(name).per_item and column in dict(design.labels[0])
        ]
        return model, free, notes


class Problem(Pytree):
    """Response probabilities as a function of the free parameters' natural values."""

    model: Model
    design: Design
    likelihoods: tuple[Likelihood, ...]
    layout: Layout = eqx.field(static=True)
    notes: tuple[str, ...] = eqx.field(static=True)

    @classmethod
    def of(
        cls,
        roles: Roles,
        design: Design,
        observed: np.ndarray | None = None,
        progress: bool = False,
    ) -> Problem:
        """``observed`` marks the design's rows that have any data."""
        model, free, notes = roles.resolve(design)
        if not free:
            raise ValueError("every parameter is fixed, so there is nothing to estimate")
        layout = _layout(roles, model, design, free, observed)
        typical = typical_model(roles, model, design, free, observed)
        likelihoods = tuple(
            task.accelerated(typical.at(labels), free, Workshop(progress))
            for labels, task, _ in design.blocks()
        )
        problem = cls(model, design, likelihoods, layout, ())
        notes += [f"this uses {emulator}" for emulator in problem.emulators]
        return replace(problem, notes=tuple(notes))

    @property
    def label(self) -> str:
        """``exact``, ``numerical`` or ``learned``."""
        return "learned" if self.emulators else self.model.likelihood

    @property
    def emulators(self) -> tuple[Emulator, ...]:
        learned = (
            own for own in self.likelihoods if isinstance(own, Accelerated) and own.is_learned
        )
        return tuple(dict.fromkeys(own.source for own in learned))

    @property
    def is_costly(self) -> bool:
        """Whether each evaluation runs a transform, there being no table to read."""
        direct = any(map(isinstance, self.likelihoods, map(type, self.design.tasks), strict=True))
        return direct and self.model.likelihood != "exact"

    def probabilities(self, natural: Array) -> Array:
        """Probabilities ``[rows, responses]``."""
        model = self.layout.build(self.model, natural, idle=True)
        return jnp.concatenate(
            [
                likelihood.probabilities(model.at(dict(labels)))
                for labels, likelihood in zip(self.design.labels, self.likelihoods, strict=True)
            ]
        )

    def box(self) -> tuple[np.ndarray, np.ndarray]:
        """Bounds on the working scale."""
        boxes = []
        for entry in self.layout.entries:
            limits = self.model.spec(entry.name).tabulated
            if limits is None:
                boxes.append(np.array(entry.support.box(entry.length)))
            else:
                boxes.append(entry.support.to_working(np.array(limits)[:, None] / entry.unit))
        low, high = np.concatenate(boxes, axis=1)
        return low, high

    def tabulated(self) -> np.ndarray:
        """``[2, values]``: the natural range within which the likelihood may be read."""
        entries = self.layout.entries
        limits = [self.model.spec(e.name).tabulated or (-np.inf, np.inf) for e in entries]
        return self.layout.per_value(np.transpose(limits))

    def informed(self, counts: np.ndarray) -> np.ndarray:
        """``[groups, entries]``: whether a group has any trials that depend on an entry."""
        trials = counts.sum(-1)
        return np.column_stack([trials[:, e.rows].any(1) for e in self.layout.entries])

    def guess(self, counts: np.ndarray) -> np.ndarray:
        """Rough natural values for each group, inside the support."""
        model, rows = self.default_model(), self.design.rows()
        rough = self.design.lead.guess(model, rows, counts)
        rough = {name: value for name, value in rough.items() if name in self.layout.free}
        natural = self.layout.gather(values_of(model) | rough, len(counts))
        for entry, values in self.layout.split(natural):
            if entry.name == "criteria":
                task = next(t for _, t, own in self.design.blocks() if entry.rows[0] < own.stop)
                own = [rows[index] for index in entry.rows]
                placed = task.guess_criteria(model, rough, own, counts[:, entry.rows])
                values[:] = values if placed is None else placed
        low, high = self.box()
        working = np.nan_to_num(self.layout.coordinates(natural, "working"))
        margin = 0.02 * np.minimum(high - low, 1)
        return self.layout.natural(np.clip(working, low + margin, high - margin), "working")

    def default_model(self) -> Model:
        """The model with its free parameters at their declared defaults."""
        declared = {name: self.model.spec(name).default for name in self.layout.free}
        by_task = self.model.defaults(self.design.lead)
        return self.model.with_values(
            {name: by_task[name] if v is None else np.array(v) for name, v in declared.items()}
        )


def values_of(model: Model) -> dict[str, Any]:
    return {field.name: getattr(model, field.name) for field in fields(model)}


def typical_model[M: Model](
    roles: Roles, model: M, design: Design, free: list[str], observed: np.ndarray | None = None
) -> M:
    """The model with a value at every level that it will be asked for."""
    if not free:
        return model
    layout = _layout(roles, model, design, free, observed)
    built = layout.build(model, layout.gather(values_of(model), 1)[0], idle=True)
    return model.with_values(values_of(built))


def _layout(
    roles: Roles, model: Model, design: Design, free: list[str], observed: np.ndarray | None
) -> Layout:
    entries: list[Entry] = []
    idle: list[tuple[str, Hashable]] = []
    for name in free:
        support, column = model.spec(name).support, roles.vary.get(name)
        length = support.length(design.lead.responses)
        levels = design.levels(model, name, column)
        used = {k: rows for k, rows in levels.items() if observed is None or observed[rows].any()}
        if column is not None and None in used:
            raise ValueError(f"{name} varies by {column!r}, which is empty on some of its trials")
        if not any(used.values()):
            raise ValueError(f"no trial in the data depends on {name}; fix it, or add such trials")
        idle += [(name, level) for level in levels if level not in used]
        for level, rows in used.items():
            start = entries[-1].stop if entries else 0
            stop = start + len(support.box(length)[0])
            unit, shared = model.unit(name, design.lead), name in roles.shared
            entries.append(
                Entry(name, column, level, support, unit, length, start, stop, shared, tuple(rows))
            )
    for name, given in model.varied().items():
        if name not in free and observed is not None:
            levels = design.levels(model, name, given.column)
            unseen = (level for level, rows in levels.items() if not observed[rows].any())
            idle += [(name, level) for level in unseen if level not in given.labels]
    if entries[-1].stop > MAX_PARAMETERS:
        raise ValueError(f"{entries[-1].stop} free parameters exceed the limit of {MAX_PARAMETERS}")
    return Layout(tuple(entries), tuple(idle))
