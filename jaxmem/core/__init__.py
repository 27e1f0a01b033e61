"""What every model is made of: declared parameters, their supports and decision rules."""

from jaxmem.core.capabilities import EvidenceModel, RatingModel
from jaxmem.core.comparing import ChoiceModel, StimulusModel
from jaxmem.core.gauges import Each
from jaxmem.core.items import Items
from jaxmem.core.model import Model
from jaxmem.core.parameter import Levels, Prior, Spec, Value, option, param
from jaxmem.core.recalling import Retrieval, SearchModel, StepModel, TraceModel
from jaxmem.core.simulator import NumPySimulator, Simulator
from jaxmem.core.study import StudyList
from jaxmem.core.supports import (
    CRITERIA,
    MAGNITUDE,
    NON_NEGATIVE,
    POSITIVE,
    REAL,
    SCALE,
    SIMPLEX,
    UNIT,
    Interval,
    Support,
)

__all__ = [
    "CRITERIA", "MAGNITUDE", "NON_NEGATIVE", "POSITIVE", "REAL", "SCALE", "SIMPLEX", "UNIT",
    "ChoiceModel", "Each", "EvidenceModel", "Interval", "Items", "Levels", "Model",
    "NumPySimulator", "Prior", "RatingModel", "Retrieval", "SearchModel", "Simulator", "Spec",
    "StepModel", "StimulusModel", "StudyList", "Support", "TraceModel", "Value", "option", "param",
]  # fmt: skip
