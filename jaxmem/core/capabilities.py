"""What the recognition tasks ask of a model."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from jax import Array

from jaxmem.core.model import Model
from jaxmem.core.parameter import Prior, Value, param
from jaxmem.core.study import StudyList
from jaxmem.core.supports import CRITERIA


class Recognizer(Model):
    """A model that can do the recognition task, by either of the two capabilities below."""

    sensitivity: ClassVar[str] = ""
    """The parameter to estimate where the data can pin down only one."""

    def guess(self, task: Any, hits: np.ndarray, false_alarms: np.ndarray) -> dict[str, Value]:
        """Rough estimates to start fits from, given each group's ROC ``[groups, ratings − 1]``."""
        return {}


class RatingModel(Recognizer):
    """A model that rates each probe independently, knowing only whether it was studied."""

    @abstractmethod
    def rating_probabilities(self, old: bool) -> Array:
        """The probability of each rating, from sure new to sure old."""

    @abstractmethod
    def draw_ratings(self, key: Array, old: bool, trials: int) -> Array:
        """Simulate the process on ``trials`` probes, giving ratings from 1."""


class ChoiceModel(RatingModel):
    """A rating model that can also pick the one target from among some lures."""

    @abstractmethod
    def choice_probability(self, alternatives: int) -> Array:
        """The probability of picking the target."""

    @abstractmethod
    def draw_choices(self, key: Array, alternatives: int, trials: int) -> Array:
        """Simulate the process, giving True where it picks the target."""


def criteria_param() -> Any:
    """Declare the criteria that turn evidence into ratings."""
    meaning = "thresholds between ratings, on the evidence scale"
    return param(None, CRITERIA, prior=Prior(sd=0.7, spread=0.4), symbol="c", meaning=meaning)


class EvidenceModel(Recognizer):
    """A model that stores a list and gives each probe evidence, which ``criteria`` divide up."""

    dependence_order: ClassVar[int] = 4
    """The polynomials it takes to describe how a list moves the ranks of its probes' evidence."""

    criteria: Value = criteria_param()

    @abstractmethod
    def evidence(self, key: Array, study: StudyList) -> Array:
        """Simulate one list: the evidence for each probe, in the order of ``study.probes``."""

    @abstractmethod
    def evidence_cdf(self, x: Array, study: StudyList) -> Array:
        """``P(evidence ≤ x)`` for finite ``x[kinds of probe, points]``."""

    @abstractmethod
    def evidence_range(self, study: StudyList) -> tuple[float, float, float]:
        """The finest scale of the evidence, and its lowest and highest values, for tabulation."""

    def can_store(self, study: StudyList) -> bool:
        """Whether `evidence` takes this kind of list."""
        return study.is_plain

    def has_cdf(self, study: StudyList) -> bool:
        """Whether `evidence_cdf` takes it too. If not, the likelihood must be learned."""
        return study.is_plain

    def has_independent_probes(self, study: StudyList) -> bool:
        """Whether probes share so little that their CDFs alone decide a forced choice."""
        return False

    def guess_criteria(
        self, task: Any, rough: dict[str, Value], false_alarms: np.ndarray
    ) -> np.ndarray | None:
        """Criteria that give about these false-alarm rates, at each group's ``rough`` values."""
        return None
