"""What `fit`, `sample` and `recover` share: a model, its design, and which parameters are free."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import fields, replace
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import Model, StimulusModel
from jaxmem.core.pytree import Pytree
from jaxmem.core.supports import Linked
from jaxmem.inference import squares
from jaxmem.inference.layout import Layout
from jaxmem.inference.observed import EitherArray
from jaxmem.inference.placing import confined, place
from jaxmem.inference.preparation import Workshop
from jaxmem.inference.regression import Regression
from jaxmem.inference.roles import Roles
from jaxmem.tasks.base import Likelihood, Task
from jaxmem.tasks.cycles import Accelerated
from jaxmem.tasks.design import Design
from jaxmem.tasks.networks import Learned
from jaxmem.tasks.recall_network import LearnedRecall, RecallNetwork
from jaxmem.tasks.records import Predicted, Seen, log_probs

# This brings in optax, which other likelihoods should not wait for.
lazy from jaxmem.inference.training import trained

_NETWORKS = Learned, LearnedRecall


class Penalty(NamedTuple):
    """A normal prior on each group's own coordinates, and one on the effects that all share."""

    centre: EitherArray
    precision: EitherArray
    joint_centre: EitherArray
    joint_precision: EitherArray


class Problem(Pytree):
    """Response probabilities as a function of the free parameters' natural values.

    Where a formula changes from trial to trial, each row of the design has several ``slots``.
    Blocks that have records, and all blocks if the ``loss`` is of squares, are `predicted` instead.
    """

    model: Model
    design: Design
    likelihoods: tuple[Likelihood, ...]
    layout: Layout = eqx.field(static=True)
    notes: tuple[str, ...] = eqx.field(static=True)
    slots: int = eqx.field(static=True, default=1)
    loss: str = eqx.field(static=True, default="likelihood")
    penalty: Penalty | None = None

    @classmethod
    def of(
        cls, roles: Roles, design: Design, observed: np.ndarray | None = None,
        progress: bool = False, regressions: Mapping[str, Regression] | None = None, slots: int = 1,
        loss: str = "likelihood",
    ) -> Problem:  # fmt: skip
        """``observed`` marks the design's rows that have any data."""
        model, free, notes = roles.resolve(design)
        if loss != "likelihood":
            # Means say nothing about the scatter around them.
            free = [name for name in free if name != "scatter"]
        if not free:
            raise ValueError("every parameter is fixed, so there is nothing to estimate")
        layout = place(roles, model, design, free, observed, regressions or {})
        typical = typical_model(model, layout)
        likelihoods = tuple(
            fastest(task, typical.at(labels), free, Workshop(progress))
            for labels, task, _ in design.blocks()
        )
        networks = (own.source for own in likelihoods if isinstance(own, _NETWORKS))
        layout = confined(layout, [r for net in networks for r in net.inputs.reaches], ())
        problem = cls(model, design, likelihoods, layout, (), slots, loss)
        notes += [f"this uses {emulator}" for emulator in problem.emulators]
        return replace(problem, notes=tuple(notes))

    def linked(self, names: Collection[str]) -> Problem:
        """The problem with these parameters searched on their link scales."""
        fresh = [n for n in names if not isinstance(self.layout.of(n)[0].support, Linked)]
        return replace(self, layout=confined(self.layout, (), fresh))

    @property
    def label(self) -> str:
        """``exact``, ``numerical`` or ``learned``."""
        return "learned" if self.emulators else self.design.likelihood(self.model)

    @property
    def emulators(self) -> tuple:
        learned = (
            own.source
            for own in self.likelihoods
            if isinstance(own, _NETWORKS) or (isinstance(own, Accelerated) and own.is_learned)
        )
        return tuple(dict.fromkeys(learned))

    @property
    def is_costly(self) -> bool:
        """Whether each evaluation runs a transform, there being no table to read."""
        direct = (own for own in self.likelihoods if isinstance(own, Task))
        return any(task.likelihood(self.model) != "exact" for task in direct)

    @property
    def recorded(self) -> list[bool]:
        """For each block, whether its likelihood reads the records."""
        return [self.loss != "likelihood" or task.fields > 0 for task in self.design.tasks]

    @property
    def is_table(self) -> bool:
        """Whether the data are one table of counts, which has a saturated model."""
        design = self.design
        return design.is_plain and not (design.lead.is_sequence or any(self.recorded))

    def seen(self, records: Array) -> list[Seen]:
        """One group's data for each of those blocks."""
        return [
            own.seen(records[:, rows])
            if self.loss == "likelihood"
            else squares.seen(task, records[:, rows], self.loss)
            for _, task, rows, own in self._recorded()
        ]

    def predicted(self, natural: Array, seen: list[Seen]) -> list[Predicted]:
        model = self.layout.build(self.model, natural, idle=True)
        return [
            own.predicted(model.at(labels), data)
            if self.loss == "likelihood"
            else squares.predicted(task, own, model.at(labels), data, self.loss)
            for (labels, task, _, own), data in zip(self._recorded(), seen, strict=True)
        ]

    def log_probs(self, natural: Array, seen: list[Seen]) -> list[Array]:
        """``[rows, cases]`` for each of those blocks."""
        return list(map(log_probs, self.predicted(natural, seen), seen, strict=True))

    def _recorded(self) -> list[tuple[dict, Task, slice, Any]]:
        blocks = zip(self.design.blocks(), self.likelihoods, self.recorded, strict=True)
        return [(*block, own) for block, own, is_recorded in blocks if is_recorded]

    def dependences(self) -> list[tuple[dict[str, Hashable], Any, slice]]:
        """The blocks whose trials are correlated: their labels, what describes that, and rows."""
        blocks = zip(self.design.blocks(), self.likelihoods, strict=True)
        found = [(labels, own.dependence(self.model), rows) for (labels, _, rows), own in blocks]
        return [block for block in found if block[1] and self.loss == "likelihood"]

    def probabilities(self, natural: Array, counts: Any = None, covariates: Any = None) -> Array:
        """Probabilities ``[rows × slots, responses]``, given one group's data if they matter.

        A block with records has ones, which add nothing to a log-likelihood.
        """
        if covariates is not None and covariates.shape[-1]:
            return self._by_slot(natural, covariates)
        model = self.layout.build(self.model, natural, idle=True)
        parts, blocks = [], zip(self.design.blocks(), self.likelihoods, self.recorded, strict=True)
        for (labels, task, rows), own, is_recorded in blocks:
            if is_recorded:
                table = jnp.ones((rows.stop - rows.start, task.responses), natural.dtype)
            else:
                table = own.given(model.at(labels), None if counts is None else counts[rows])
            parts.append(self.design.padded(table))
        return jnp.concatenate(parts)

    def _by_slot(self, natural: Array, covariates: Array) -> Array:
        parts, by_row = [], covariates.reshape(-1, self.slots, covariates.shape[-1])
        for labels, task, rows in self.design.blocks():
            for row in range(rows.stop - rows.start):

                def one(
                    own: Array, labels: Any = labels, task: Task = task, row: int = row
                ) -> Array:
                    model = self.layout.build(self.model, natural, idle=True, covariates=own)
                    return task.row_probabilities(model.at(labels), row)

                parts.append(jax.vmap(one)(by_row[rows.start + row]))
        return jnp.concatenate(parts)

    def merged(self, counts: np.ndarray) -> np.ndarray:
        """``[groups, rows, responses]``, added over each row's slots."""
        rows = len(self.design.rows())
        if counts.shape[1] == rows:
            return counts
        return np.asarray(counts.reshape(len(counts), rows, -1, counts.shape[-1]).sum(2))

    def box(self) -> tuple[np.ndarray, np.ndarray]:
        """Bounds on the working scale."""
        boxes = []
        for entry in self.layout.entries:
            limits = self.design.spec(self.model, entry.name).tabulated
            if limits is None or entry.is_term or isinstance(entry.support, Linked):
                boxes.append(np.array(entry.support.box(entry.length)))
            else:
                boxes.append(entry.support.to_working(np.array(limits)[:, None] / entry.unit))
        low, high = np.concatenate(boxes, axis=1)
        return low, high

    def informed(self, counts: np.ndarray) -> np.ndarray:
        """``[groups, entries]``: whether a group has any trials that depend on an entry."""
        trials = self.merged(counts).sum(-1)
        return np.column_stack([trials[:, e.rows].any(1) for e in self.layout.entries])

    def guess(self, counts: np.ndarray) -> np.ndarray:
        """Rough natural values for each group, inside the support."""
        model, rows, counts = self.default_model(), self.design.rows(), self.merged(counts)
        lead, counts = self.design.lead, counts[..., : self.design.lead.responses]
        alike = [
            n for _, task, own in self.design.blocks() for n in range(own.start, own.stop)
            if task.response_column == lead.response_column
        ]  # fmt: skip
        rough = lead.guess(model, [rows[n] for n in alike], counts[:, alike])
        rough = {name: value for name, value in rough.items() if name in self.layout.free}

        def criteria(used: Collection[int]) -> np.ndarray | None:
            task = next(t for _, t, own in self.design.blocks() if min(used) < own.stop)
            return task.guess_criteria(model, rough, [rows[n] for n in used], counts[:, list(used)])

        if self.layout.regression("criteria") and (placed := criteria(alike)) is not None:
            rough["criteria"] = placed
        natural = self.layout.gather(values_of(model) | rough, len(counts))
        for entry, values in self.layout.split(natural):
            if entry.name == "criteria" and not entry.is_term:
                values[:] = values if (placed := criteria(entry.rows)) is None else placed
        low, high = self.box()
        working = np.nan_to_num(self.layout.coordinates(natural, "working"), posinf=9, neginf=-9)
        # These models guess closely, and their values may well be tiny.
        margin = (1e-12 if isinstance(model, StimulusModel) else 0.02) * np.minimum(high - low, 1)
        return self.layout.natural(np.clip(working, low + margin, high - margin), "working")

    def default_model(self) -> Model:
        """The model with its free parameters at their declared defaults."""
        usual = {name: self.design.default(self.model, name) for name in self.layout.free}
        return self.model.with_values({name: np.array(x, float) for name, x in usual.items()})


def fastest(task: Task, model: Model, free: Collection[str], workshop: Workshop) -> Likelihood:
    """A task's own likelihood or its stand-in, and failing those a network."""
    model, free = task.bind(model), [name for name in free if name not in task.ignores(model)]
    if (found := task.accelerated(model, free, workshop)) is not None:
        return found
    lists = max((network.lists for network in task.networks(model)), default=None)
    network = trained(task, model, free, lists, workshop)
    return LearnedRecall(network) if isinstance(network, RecallNetwork) else Learned(network)  # type: ignore[return-value]


def values_of(model: Model) -> dict[str, Any]:
    return {field.name: getattr(model, field.name) for field in fields(model)}


def typical_model[M: Model](model: M, layout: Layout) -> M:
    """The model with a value at every level that it will be asked for."""
    built = layout.build(model, layout.gather(values_of(model), 1)[0], idle=True)
    return model.with_values(values_of(built))
