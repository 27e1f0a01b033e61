"""Subjects who differ."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import jax
import numpy as np

from jaxmem.core import Model, Value
from jaxmem.tasks import Task
from jaxmem.tasks.design import Design


@dataclass(frozen=True, kw_only=True)
class Population:
    """Subjects whose parameters are normal, on the link scale, around the model's values.

    Parameters
    ----------
    sd
        The SD between subjects of each parameter that differs. A subject's deviation is the
        same at every level of a parameter. Left out, every parameter that is free by default
        differs, by half its prior's ``spread``.
    median
        Values that replace the model's. `Levels` give condition effects.
    effect_sd
        The SD of a further deviation at each level, so that effects differ between subjects.

    Examples
    --------
    >>> from jaxmem import Levels
    >>> effect = Levels("strength", {"weak": 1.0, "strong": 1.8})
    >>> people = Population(median={"mu": effect}, sd={"mu": 0.4}, effect_sd={"mu": 0.1})
    """

    sd: Mapping[str, float] | None = None
    median: Mapping[str, Value] = field(default_factory=dict)
    effect_sd: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for argument in ("sd", "effect_sd"):
            sds = getattr(self, argument) or {}
            if not isinstance(sds, Mapping):
                raise TypeError(f"{argument} must map parameters to SDs, as in {{'mu': 0.3}}")
            for name, sd in sds.items():
                if not (np.isfinite(sd) and sd >= 0):
                    raise ValueError(f"the {argument} of {name} must be at least 0, got {sd!r}")

    def centre(self, model: Model) -> Model:
        """The median subject."""
        for name in (*(self.sd or ()), *self.median, *self.effect_sd):
            model.spec(name)
        return model.replace(**self.median)

    def draw(self, model: Model, task: Task | Design, subjects: int, seed: int) -> Model:
        """The model with a leading subject axis. More subjects extend fewer."""
        model = task.bind(self.centre(model))
        if model.batch_shape():
            raise ValueError("a population is centred on one set of values, not one per subject")
        sds = self.sd
        if sds is None:
            usual = [n for n in task.free_by_default(model, {}) if getattr(model, n) is not None]
            sds = {name: model.spec(name).prior.spread / 2 for name in usual}
        drawn = {}
        design = Design.of(task)
        for index, name in enumerate(model.specs()):
            sd, effect_sd = sds.get(name, 0), self.effect_sd.get(name, 0)
            if not (sd or effect_sd):
                continue
            if getattr(model, name) is None:
                raise ValueError(f"{name} needs a value for the population to vary around")
            levels, structure = jax.tree.flatten(getattr(model, name))
            spec, unit = design.spec(model, name), model.unit(name, design.lead)
            with np.errstate(divide="ignore", invalid="ignore"):
                centre = spec.support.to_link(np.reshape(levels, (len(levels), -1)) / unit)
            if not np.isfinite(centre).all():
                raise ValueError(
                    f"{name} lies on the edge of its support, so subjects cannot vary around it; "
                    "leave it out of the population's sd"
                )
            shape = (subjects, 1 + len(centre), centre.shape[1])
            z = np.random.default_rng([seed, index]).standard_normal(shape)
            values = unit * spec.support.from_link(centre + sd * z[:, :1] + effect_sd * z[:, 1:])
            values = values.reshape(*values.shape[:2], *np.shape(levels[0]))
            drawn[name] = jax.tree.unflatten(structure, list(values.swapaxes(0, 1)))
        return model.with_values(drawn).broadcast(subjects)
