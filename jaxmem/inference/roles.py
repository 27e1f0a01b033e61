"""The user's choices of what is fixed, freed, shared, varied and correlated."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from jaxmem.core import Model, StimulusModel, Value
from jaxmem.core.checks import listed
from jaxmem.core.model import check_is_model
from jaxmem.core.parameter import Column, columns_of, packed, show
from jaxmem.inference.formula import Formula, is_formula
from jaxmem.io.tally import names
from jaxmem.tasks.design import Design, Tasks

type Names = str | Iterable[str] | None
type Fixed = Mapping[str, Value] | Names
type Vary = Mapping[str, str | Sequence[str]] | Names


@dataclass(frozen=True)
class Roles:
    """Those choices, checked against the model.

    ``vary`` has the columns by whose levels a parameter has separate values.
    """

    model: Model
    fixed: frozenset[str]
    freed: frozenset[str]
    shared: frozenset[str]
    vary: Mapping[str, Column]
    formulas: Mapping[str, Formula] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, model: Model, fixed: Fixed, free: Names, shared: Names, vary: Vary,
        columns: Collection[str], by: Sequence[str] = ("subject",), is_table: bool = False,
    ) -> Roles:  # fmt: skip
        """``columns`` are the task's, or if ``is_table`` all that a formula may name."""
        check_is_model(model)
        held, freed, common, given = names(fixed), names(free), names(shared), _by_parameter(vary)
        for name in (*held, *freed, *common, *given):
            model.spec(name)
        for argument, others in (("free", freed), ("shared", common), ("vary", given)):
            if both := sorted(set(held) & set(others)):
                raise ValueError(f"{listed(both)} cannot be in both fixed and {argument}")
        if isinstance(fixed, Mapping):
            model = model.replace(**fixed)
        if model.batch_shape():
            raise ValueError("the model to fit must hold one set of values, not one per subject")
        formulas = {
            name: Formula.of(name, text, columns, by, is_table)
            for name, text in given.items()
            if isinstance(text, str) and is_formula(text, columns)
        }
        if both := [name for name in common if name in formulas and formulas[name].subject]:
            raise ValueError(f"{listed(both)} is shared, but its formula has a term for subjects")
        # A formula replaces the levels that the model came with.
        firsts = {n: x.values[0] for n, x in model.varied().items() if n in formulas}
        model = model.with_values(firsts)
        levels = {name: levels.column for name, levels in model.varied().items()}
        levels |= {name: column for name, column in given.items() if name not in formulas}
        # Sharing or varying a parameter asks for it to be estimated.
        freed += [*common, *given]
        model = model.freeing(freed, held)
        return cls(model, frozenset(held), frozenset(freed), frozenset(common), levels, formulas)

    @classmethod
    def for_task(
        cls, model: Model, task: Tasks | None, fixed: Fixed, free: Names, shared: Names, vary: Vary
    ) -> tuple[Roles, Design]:
        """Without data: the roles, and the design of the task or of the model's example."""
        held = cls.of(model, fixed, None, None, None, ()).model
        design = Design.of(held.example_task() if task is None else task).for_model(held)
        return cls.of(model, fixed, free, shared, vary, design.columns), design

    @property
    def conditions(self) -> list[str]:
        """The columns that the design must have."""
        return [name for column in self.vary.values() for name in columns_of(column)]

    @property
    def described(self) -> dict[str, str]:
        """What each parameter varies by, as text."""
        plain = {name: ", ".join(columns_of(column)) for name, column in self.vary.items()}
        return plain | {name: formula.text for name, formula in self.formulas.items()}

    def pooled(self) -> Roles:
        """The roles with no differences between groups."""
        return replace(self, shared=frozenset(self.model.specs()))

    def for_sampling(self) -> Roles:
        model, notes = self.model.for_sampling()
        return replace(self, model=model, notes=(*self.notes, *notes))

    def alone(self) -> Roles:
        """For fitting one group, whose effects have no scatter between groups to be judged by."""
        return replace(self, shared=self.shared | set(self.formulas))

    def resolve(self, design: Design) -> tuple[Model, list[str], list[str]]:
        """The model with every value filled in, its free parameters, and notes for the user."""
        model, notes = design.bind(self.model), list(self.notes)
        wanted = (design.free_by_default(model, self.described) | self.freed) - self.fixed
        if idle := sorted(wanted & design.ignores(model)):
            raise ValueError(f"{listed(idle)} plays no part in {type(design.lead).__name__}")
        free = [name for name in model.specs() if name in wanted]
        if isinstance(model, StimulusModel):
            self._check_sharing(model, design, free)
        unset = [name for name in free if getattr(model, name) is None]
        model = model.with_values({name: design.default(model, name) for name in unset})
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
            for name, varied in self.vary.items()
            for column in columns_of(varied)
            if model.spec(name).per_item and column in dict(design.labels[0])
        ]
        return model, free, notes

    def _check_sharing(self, model: Any, design: Design, free: list[str]) -> None:
        """Raise where entries of one parameter would stand for different stimuli, or be tied."""
        for name in free:
            found: dict[tuple, list] = {}
            for labels, task, _ in design.blocks():
                level = tuple(labels.get(column) for column in columns_of(self.vary.get(name)))
                own = None if name in task.ignores(model) else model.owners(name, task)
                if own is not None and found.setdefault(level, own) != own:
                    raise ValueError(
                        f"the tasks share {name}, but have different stimuli or list them in "
                        f"different orders: {listed(found[level])} and {listed(own)}"
                    )
        if "coordinates" not in free:
            return
        columns = set(columns_of(self.vary.get("coordinates")))
        for name in {"sensitivity", "weights", "noise", "slopes"}.intersection(free):
            is_shared = name in self.shared and "coordinates" not in self.shared
            if is_shared or not columns <= set(columns_of(self.vary.get(name))):
                raise ValueError(
                    f"separate coordinates already set their own sizes, so a common {name} cannot "
                    "be estimated; fix it, or let the coordinates be common too"
                )


def _by_parameter(vary: Vary) -> dict[str, Column]:
    if isinstance(vary, Mapping):
        listable = all(isinstance(given, str | Sequence) and given for given in vary.values())
        found = {name: names(given) for name, given in vary.items()} if listable else None
    else:
        texts = [vary] if isinstance(vary, str) or not isinstance(vary, Iterable | None) else vary
        parts = [str(text).partition("~") for text in texts or ()]
        found = {left.strip(): [f"~{right}"] for left, tilde, right in parts if left and tilde}
        found = found if len(found) == len(parts) else None
    if found is None or not all(isinstance(x, str) for given in found.values() for x in given):
        raise TypeError(
            "vary must map each parameter to one column, several, or a formula, as in "
            "{'mu': 'condition'} or {'mu': '~ condition + age'}"
        )
    return {name: packed(given) or "" for name, given in found.items()}
