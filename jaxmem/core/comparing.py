"""The base of the models that compare stimuli, and what their tasks ask of them."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Self

import equinox as eqx
import numpy as np
from jax import Array

from jaxmem.core.model import Model
from jaxmem.core.parameter import Prior, Spec, Value, param
from jaxmem.core.supports import UNIT, Support

_OF_STIMULI = (
    "coordinates", "similarities", "dissimilarities", "row_bias", "column_bias", "complexity",
    "sds", "axis_sds", "correlations",
)  # fmt: skip


class Summary(NamedTuple):
    """One task's data: ``counts[groups, rows, responses]``, and ``values[groups, cases, rows]``
    of any measure, with NaN where there is none.
    """

    counts: np.ndarray
    values: np.ndarray


class StimulusModel(Model):
    """A model of similarity or categorization. It does each task whose method it defines.

    ============================  =====================================  ======================
    Task                          Method                                 Result
    ============================  =====================================  ======================
    ``Identification``            ``identify(task)``                     ``[rows, responses]``
    ``FactorialIdentification``   ``identify_levels(task)``              ``[rows, responses]``
    ``Categorization``            ``categorize(task)``                   ``[rows, responses]``
    ``OldNew``                    ``recognize(task)``                    log odds ``[rows]``
    ``Generalization``            ``generalize(task)``                   probability ``[rows]``
    ``Triangle``                  ``discriminate(task)``                 probability ``[rows]``
    ``SameDifferent``             ``match(task)``                        ``[rows, 2]``
    ``Judgement``                 ``judge(task)``                        mean and SD ``[rows]``
    ``VisualSearch``              ``search(task)``                       mean latency ``[rows]``
    ``CategoryLearning``          ``learn(task, shown, feedback)``       logits
    ============================  =====================================  ======================
    """

    freed: frozenset[str] = eqx.field(default=frozenset(), static=True, kw_only=True, repr=False)
    """What a fit estimates besides the defaults, on which a gauge may depend."""

    held: frozenset[str] = eqx.field(default=frozenset(), static=True, kw_only=True, repr=False)
    """What it holds, likewise."""

    def suits(self, task: Any) -> bool:
        """Whether it can do this variant of a task whose method it has."""
        return True

    def label(self, task: Any) -> str:
        """``exact`` or ``numerical``."""
        return "exact"

    def uses(self, task: Any) -> Mapping[str, bool]:
        """The parameters that play a part, and whether each is free by default."""
        return {name: spec.free for name, spec in self.specs().items()}

    def shapes(self, task: Any) -> Mapping[str, tuple[int, ...]]:
        """Those of its vectors and matrices."""
        return {}

    def units(self, task: Any) -> Mapping[str, float]:
        """The rough size of each parameter that depends on the units of stimuli or judgements."""
        return {}

    def gauge(self, name: str, task: Any) -> Support | None:
        """The part of a parameter's support that is searched, where the rest is redundant."""
        return None

    def owners(self, name: str, task: Any) -> list:
        """What the entries of a parameter belong to, which tasks that share it must agree on."""
        shape = self.shape_of(name, task)
        is_of_stimuli = name in _OF_STIMULI or (
            name == "bias" and task.method.startswith("identify")
        )
        return list(task.stimuli.labels) if is_of_stimuli else list(shape)

    def guess(self, task: Any, counts: np.ndarray) -> dict[str, Value]:
        """Rough estimates ``[groups, ...]`` from ``counts[groups, rows, responses]``."""
        return {}

    def started(self, task: Any, data: Summary) -> tuple[Self, list[str]]:
        """The model with any reference or unit that is taken from the data, and notes on it."""
        return self, []

    def respond(self, task: Any, rows: np.ndarray, key: Array) -> Array | None:
        """A response for each of these rows, where the process is more than a draw from a table."""
        return None

    def freeing(self, freed: Collection[str], held: Collection[str] = ()) -> Self:
        return self.with_values({"freed": frozenset(freed), "held": frozenset(held)})

    def idle(self, task: Any) -> set[str]:
        return set(self.specs()) - set(self.uses(task))

    def free_by_default(self, task: Any, vary: Mapping[str, str]) -> set[str]:
        return {name for name, is_free in self.uses(task).items() if is_free}

    def shape_of(self, name: str, task: Any) -> tuple[int, ...]:
        return self.shapes(task).get(name) or super().shape_of(name, task)

    def unit(self, name: str, task: Any) -> float:
        # A power of two lets stimuli of about the same size share compiled code.
        size = float(self.units(task).get(name, 1))
        return float(2 ** np.round(np.log2(size))) if 0 < size < np.inf else 1.0

    def spec_for(self, name: str, task: Any) -> Spec:
        spec, unit = self.spec(name), self.unit(name, task)
        return replace(
            spec,
            support=self.gauge(name, task) or spec.support,
            default=None if spec.default is None else spec.default * unit,
            plausible=spec.plausible and (spec.plausible[0] * unit, spec.plausible[1] * unit),
        )

    def refuse_given(self, names: Collection[str], setting: str) -> None:
        if given := [name for name in names if getattr(self, name) is not None]:
            raise ValueError(f"{given[0]} plays no part with {setting}")


class ChoiceModel(StimulusModel):
    """One whose responses are choices, a share of which may be guesses."""

    lapse: Value = param(
        0.0, UNIT, prior=Prior(0.03, sd=1.0), symbol="λ", free=False,
        meaning="share of trials on which the response is a guess",
    )  # fmt: skip
