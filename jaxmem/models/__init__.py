"""The models, by family."""

from jaxmem.core import Model
from jaxmem.core.capabilities import Recognizer
from jaxmem.models.activation.act_r import ACTR
from jaxmem.models.activation.act_star import ACTStar
from jaxmem.models.activation.acte import ACTE
from jaxmem.models.activation.laws import ExponentialLaw, PowerLaw
from jaxmem.models.activation.rational import RationalMemory
from jaxmem.models.detection.base import DetectionModel
from jaxmem.models.detection.dpsd import DPSD
from jaxmem.models.detection.gaussian import EVSD, UVSD
from jaxmem.models.detection.guessing import GuessingUVSD
from jaxmem.models.detection.mixture import MixtureSD
from jaxmem.models.detection.threshold import TwoHighThreshold
from jaxmem.models.matching.attention import AttentionLikelihood
from jaxmem.models.matching.bcdmem import BCDMEM
from jaxmem.models.matching.charm import CHARM
from jaxmem.models.matching.matched_filter import MatchedFilter
from jaxmem.models.matching.matrix import MatrixModel
from jaxmem.models.matching.mcclelland_chappell import McClellandChappell
from jaxmem.models.matching.minerva2 import Minerva2
from jaxmem.models.matching.rem import REM
from jaxmem.models.matching.todam import TODAM
from jaxmem.models.recall.atkinson_shiffrin import AtkinsonShiffrin
from jaxmem.models.recall.cmr import CMR
from jaxmem.models.recall.fluctuation import ContextFluctuation
from jaxmem.models.recall.metcalfe_murdock import MetcalfeMurdock
from jaxmem.models.recall.one_element import OneElement
from jaxmem.models.recall.sam import SAM

__all__ = [
    "ACTE", "ACTR", "ALL", "BCDMEM", "CHARM", "CMR", "DPSD", "EVSD", "RECOGNITION", "REM", "SAM",
    "TODAM", "UVSD", "ACTStar", "AtkinsonShiffrin", "AttentionLikelihood", "ContextFluctuation",
    "DetectionModel", "ExponentialLaw", "GuessingUVSD", "MatchedFilter", "MatrixModel",
    "McClellandChappell", "MetcalfeMurdock", "Minerva2", "MixtureSD", "OneElement", "PowerLaw",
    "RationalMemory", "TwoHighThreshold",
]  # fmt: skip

ALL: dict[str, type[Model]] = {
    model.__name__.lower(): model
    for model in (
        EVSD, UVSD, DPSD, GuessingUVSD, MixtureSD, TwoHighThreshold, Minerva2, SAM, TODAM, CHARM,
        MatchedFilter, MatrixModel, REM, McClellandChappell, BCDMEM, AttentionLikelihood,
        ContextFluctuation, AtkinsonShiffrin, MetcalfeMurdock, OneElement, CMR, ACTE, ACTStar, ACTR,
        RationalMemory, PowerLaw, ExponentialLaw,
    )
}  # fmt: skip
"""Every model, by its name on the command line."""

RECOGNITION = {name: model for name, model in ALL.items() if issubclass(model, Recognizer)}
"""Those that can do the recognition task."""
