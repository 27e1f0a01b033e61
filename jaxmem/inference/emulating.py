"""Giving a model a learned likelihood."""

from collections.abc import Mapping
from typing import Any

from jaxmem.core import EvidenceModel
from jaxmem.core.checks import whole_number
from jaxmem.inference.preparation import Workshop
from jaxmem.inference.problem import Fixed, Names, Roles, typical_model
from jaxmem.runtime import verb
from jaxmem.tasks.cycles import ListTask
from jaxmem.tasks.design import Design, Tasks


@verb
def emulate(
    model: EvidenceModel,
    task: Tasks | None = None,
    *,
    fixed: Fixed = None,
    free: Names = None,
    vary: Mapping[str, str] | None = None,
    lists: int | None = None,
    progress: bool = True,
) -> EvidenceModel:
    """The same process model, with a likelihood for this task that is learned from its simulator.

    The verbs do this themselves where a model has nothing better. Call it to use
    ``task.log_prob`` on such a task, or to learn from more simulations than the default.

    Parameters
    ----------
    model, task, fixed, free, vary
        As in `fit`. Up to three free values, besides criteria, can then change within their
        tabulated ranges. Changing any other is an error, or gives NaN under ``jit``.
    lists
        Lists to simulate. By default, enough for four million trials of each kind and four times
        that for each further free value, up to about a minute's work.

    Returns
    -------
    Model
        With its defaults and any decision noise filled in, as `fit` would. Each of its
        ``emulators`` has a held-out ``error``.
    """
    roles = Roles.of(model, fixed, free, None, vary)
    if not isinstance(model, EvidenceModel):
        raise TypeError(f"emulate takes a process model; {type(model).__name__} is not one")
    lists = None if lists is None else whole_number("lists", lists, 1, 10**9)
    design = Design.of(model.example_task() if task is None else task).for_model(roles.model)
    if missing := [column for column in roles.vary.values() if column not in design.columns]:
        raise ValueError(f"the task has no column {missing[0]!r} to vary by")
    bound, names, _ = roles.resolve(design)
    typical: Any = typical_model(roles, bound, design, names)
    learned = [
        own.learned(typical.at(labels), names, lists, Workshop(progress))
        for labels, own, _ in design.blocks()
        if isinstance(own, ListTask)
    ]
    others = [old for old in model.emulators if all(old.trials != new.trials for new in learned)]
    return typical.with_values({"emulators": tuple(dict.fromkeys(learned + others))})
