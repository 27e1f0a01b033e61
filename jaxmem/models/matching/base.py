"""What the process models of recognition share, around each one's own familiarity."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import NON_NEGATIVE, UNIT, EvidenceModel, Prior, StudyList, Value, param
from jaxmem.core.decision import even_criteria
from jaxmem.core.study import PairList, Stream
from jaxmem.models.matching import starts
from jaxmem.ops.draws import single
from jaxmem.tasks import Recognition

_SMOOTHING = 0.2
_REACH = 100


class Landmarks(NamedTuple):
    """The rough place of the evidence: the lures' mean and SD, and the targets' mean."""

    lures: float
    sd: float
    targets: float


class ProcessModel(EvidenceModel):
    """A model that stores a list, and whose evidence is a probe's familiarity.

    Decision noise is added to the familiarity, and a recalled target gets the top rating.
    """

    likelihood: ClassVar[str] = "numerical"

    noise: Value = param(
        None, NON_NEGATIVE, symbol="σ", meaning="SD of decision noise, on the evidence scale",
        free=False, optional=True,
    )  # fmt: skip
    recall: Value = param(
        None, UNIT, prior=Prior(median=0.2), plausible=(0.05, 0.5), symbol="R", free=False,
        meaning="probability that a target is recalled, whatever its familiarity", optional=True,
        applies={"status": "old"}, tabulated=(0.0, 0.99),
    )  # fmt: skip

    @abstractmethod
    def familiarity(self, key: Array, study: StudyList) -> Array:
        """Simulate one list: each probe's familiarity in float32, in ``study.probes``' order."""

    @abstractmethod
    def familiarity_cdf(self, x: Array, study: StudyList) -> Array:
        """``P(familiarity + noise ≤ x)`` for ``x[kinds of probe, points]``."""

    @abstractmethod
    def landmarks(self, study: StudyList) -> Landmarks:
        """Where this model's evidence lies, worked out in NumPy from plain numbers."""

    def is_lattice(self, study: StudyList) -> bool:
        """Whether a few values of the familiarity hold enough mass to make its CDF a staircase."""
        return False

    def stored(self, study: StudyList) -> StudyList:
        """The list as memory holds it."""
        return study

    @property
    def noise_sd(self) -> Value:
        return 0.0 if self.noise is None else self.noise

    def evidence(self, key: Array, study: StudyList) -> Array:
        if self.noise is None and self.recall is None:
            return self.familiarity(key, self.stored(study))
        key, for_noise, for_recall = jax.random.split(key, 3)
        evidence = self.familiarity(key, self.stored(study))
        if self.noise is not None:
            draws = jax.random.normal(for_noise, evidence.shape, jnp.float32)
            evidence += single(self.noise) * draws
        if self.recall is not None:
            old = np.concatenate([np.full(kind.size, kind.old) for kind in study.probes])
            recalled = jax.random.uniform(for_recall, old.shape, jnp.float32) < single(self.recall)
            evidence = jnp.where(old & recalled, jnp.inf, evidence)
        return evidence

    def evidence_cdf(self, x: Array, study: StudyList) -> Array:
        cdf = _familiarity_cdf(self.with_values({"criteria": None}), x, self.stored(study))
        if self.recall is None:
            return cdf
        return cdf * (1 - self.recall * np.array([[kind.old] for kind in study.probes]))

    def evidence_range(self, study: StudyList) -> tuple[float, float, float]:
        lures, sd, targets = self._usual(study)
        reach = max(abs(lures), abs(targets)) + _REACH * sd
        return sd / 8, -reach, reach

    def example_task(self) -> Recognition:
        ratings = 6 if self.criteria is None else jax.tree.leaves(self.criteria)[0].shape[-1] + 1
        return Recognition(list_length=32, ratings=ratings, lists=4)

    def defaults(self, task: Recognition) -> dict[str, Value]:
        noise = np.array(_SMOOTHING * self._usual(task.study).sd)
        return self._medians() | {"criteria": self.usual_criteria(task), "noise": noise}

    def usual_criteria(self, task: Recognition) -> np.ndarray:
        lures, sd, targets = self._usual(task.study)
        top = np.clip(targets, lures + 1.5 * sd, lures + self._highest_criterion * sd)
        if isinstance(task.study, PairList):
            # Intact pairs can lie so far out that a weak learner would never reach them.
            top = max(lures + 1.5 * sd, (lures + targets) / 2)
        return even_criteria(task.ratings, lures - 0.5 * sd, top)

    def unit(self, name: str, task: Recognition) -> float:
        return self._usual(task.study).sd if name in ("criteria", "noise") else 1.0

    def smoothing(self, task: Recognition) -> dict[str, Value]:
        if self.noise is not None or "criteria" in task.ignores(self):
            return {}
        rough = self.is_lattice(self.stored(task.study))
        return {"noise": self.defaults(task)["noise"]} if rough else self._slight_smoothing

    def is_stepped(self, task: Recognition) -> np.ndarray:
        rated = "criteria" not in task.ignores(self) and task.likelihood(self) == "numerical"
        stepped = rated and self._steps(self.stored(task.study)) & np.equal(self.noise_sd, 0)
        return np.broadcast_to(stepped, self.batch_shape())

    def guess(self, task: Any, hits: np.ndarray, false_alarms: np.ndarray) -> dict[str, Value]:
        curves = starts.curves(self, self.sensitivity, task.study)
        return {self.sensitivity: curves.value(hits, false_alarms)}

    def guess_criteria(
        self, task: Any, rough: dict[str, Value], false_alarms: np.ndarray
    ) -> np.ndarray:
        value = rough.get(self.sensitivity, jax.tree.leaves(getattr(self, self.sensitivity))[0])
        return starts.curves(self, self.sensitivity, task.study).criteria(value, false_alarms)

    _highest_criterion: ClassVar[float] = 3.0
    _slight_smoothing: ClassVar[dict[str, Value]] = {}

    def _steps(self, study: StudyList) -> Any:
        return self.is_lattice(study)

    def _usual(self, study: StudyList) -> Landmarks:
        """Landmarks at the declared defaults, so that they do not move with a parameter."""
        usual = self.with_values(self._declared())
        if self.has_cdf(study) and self.stored(study).is_plain:
            return Landmarks(*map(float, usual.landmarks(self.stored(study))))
        involved = {name: x for name, x in self._medians().items() if name in study.involves}
        return Landmarks(*starts.landmarks(usual.with_values(involved), study))

    def _declared(self) -> dict[str, Value]:
        return {name: spec.default for name, spec in self.specs().items()}

    def _medians(self) -> dict[str, Value]:
        priors = ((name, spec.prior) for name, spec in self.specs().items() if spec.default is None)
        return {name: np.array(prior.median) for name, prior in priors if prior.median is not None}


class LikelihoodRatioModel(ProcessModel):
    """A model whose familiarity is the log odds that the probe is old."""

    def usual_criteria(self, task: Recognition) -> np.ndarray:
        if isinstance(task.study, PairList):
            # The odds are of a pair against two new words, which a rearranged pair also beats.
            return super().usual_criteria(task)
        sd = self._usual(task.study).sd
        return even_criteria(task.ratings, -sd, sd)


class ContextModel(LikelihoodRatioModel):
    """A model in which other items add no noise, so that only a probe's own study counts."""

    def stored(self, study: StudyList) -> StudyList:
        classes = tuple(replace(items, categories=0, vectors=None) for items in study.classes)
        if not isinstance(study, Stream):
            return StudyList(classes)
        alike = classes[0]
        sizes = ((kind.size * kind.old, kind.size * (not kind.old)) for kind in study.probes)
        return StudyList(tuple(replace(alike, count=n, targets=n, lures=m) for n, m in sizes))

    def can_store(self, study: StudyList) -> bool:
        return not isinstance(study, PairList)

    def has_cdf(self, study: StudyList) -> bool:
        return True


@jax.jit(static_argnames="study")
def _familiarity_cdf(model: ProcessModel, x: Array, study: StudyList) -> Array:
    model = jax.tree.map(lambda leaf: leaf.astype(float), model)
    return model.familiarity_cdf(x.astype(float), study)
