"""Giving a model a learned likelihood."""

from typing import Any

from jaxmem.core import Model, StimulusModel
from jaxmem.core.checks import whole_number
from jaxmem.inference.placing import place
from jaxmem.inference.preparation import Workshop
from jaxmem.inference.problem import typical_model
from jaxmem.inference.roles import Fixed, Names, Roles, Vary
from jaxmem.runtime import verb
from jaxmem.tasks.cycles import ListTask
from jaxmem.tasks.design import Tasks
from jaxmem.tasks.networks import Network
lazy from jaxmem.inference.training import trained


@verb
def emulate[M: Model](
    model: M,
    task: Tasks | None = None,
    *,
    fixed: Fixed = None,
    free: Names = None,
    vary: Vary = None,
    lists: int | None = None,
    black_box: bool = False,
    progress: bool = True,
) -> M:
    """The same model, with a likelihood for this task that is learned from its simulator.

    The verbs do this themselves where a model has nothing better. Call it to use
    ``task.log_prob`` on such a task, or to learn from more simulations than the default.

    Parameters
    ----------
    model, task, fixed, free, vary
        As in `fit`, without formulas. The free values can then change within a range. Changing
        any other is an error, or gives NaN under ``jit``.
    lists
        Lists to simulate. By default, enough for up to about a minute's work.
    black_box
        Train a network on the responses, even for a process model whose evidence could be
        followed by a spline.

    Returns
    -------
    Model
        With its defaults and any decision noise filled in, as `fit` would. Each of its
        ``emulators`` has a held-out ``error``.
    """
    roles, design = Roles.for_task(model, task, fixed, free, None, vary)
    if roles.formulas:
        raise ValueError("emulate takes columns in vary=, not formulas; name the formula's columns")
    lists = None if lists is None else whole_number("lists", lists, 1, 10**9)
    if missing := [column for column in roles.conditions if column not in design.columns]:
        raise ValueError(f"the task has no column {missing[0]!r} to vary by")
    bound, names, _ = roles.resolve(design)
    typical: Any = (
        typical_model(bound, place(roles, bound, design, names, None, {})) if names else bound
    )
    if isinstance(model, StimulusModel):
        raise ValueError(f"{type(model).__name__} has a likelihood here, with nothing to learn")
    if not black_box and any(t.is_recall and t.likelihood(bound) == "exact" for t in design.tasks):
        raise ValueError(
            f"{type(model).__name__} has an exact likelihood here, with nothing to learn"
        )
    if any(task.fields and task.has_table for task in design.tasks):
        raise ValueError("a likelihood cannot be learned for latencies or for paired associates")
    learned = [
        own.learned(typical.at(labels), names, lists, Workshop(progress))
        if isinstance(own, ListTask) and not black_box and own.has_spline(typical.at(labels), names)
        else trained(own, typical.at(labels), names, lists, Workshop(progress))
        for labels, own, _ in design.blocks()
    ]
    others = [old for old in model.emulators if not any(_is_for(old, own) for own in design.tasks)]
    return typical.with_values({"emulators": tuple(dict.fromkeys(learned + others))})


def _is_for(emulator: Any, task: Any) -> bool:
    if isinstance(emulator, Network):
        return bool(emulator.task == task.trainee())
    return isinstance(task, ListTask) and emulator.trials == task.scored
