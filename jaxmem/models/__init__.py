"""The models, by family."""

from jaxmem.core import Model
from jaxmem.core.capabilities import Recognizer
from jaxmem.core.connectionist import Connectionist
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
from jaxmem.models.networks.art import ART1
from jaxmem.models.networks.autoassociator import Autoassociator
from jaxmem.models.networks.backprop import Backprop
from jaxmem.models.networks.linear import BSB, LinearAssociator
from jaxmem.models.networks.recurrent import HRN, SRN
from jaxmem.models.networks.sdm import SDM
from jaxmem.models.recall.atkinson_shiffrin import AtkinsonShiffrin
from jaxmem.models.recall.cmr import CMR
from jaxmem.models.recall.fluctuation import ContextFluctuation
from jaxmem.models.recall.metcalfe_murdock import MetcalfeMurdock
from jaxmem.models.recall.one_element import OneElement
from jaxmem.models.recall.sam import SAM
from jaxmem.models.similarity.bounds import DecisionBound
from jaxmem.models.similarity.choice import MDSChoice, SimilarityChoice
from jaxmem.models.similarity.contrast import Contrast
from jaxmem.models.similarity.ennis import Ennis
from jaxmem.models.similarity.flmp import FLMP
from jaxmem.models.similarity.gcm import GCM, Prototype
from jaxmem.models.similarity.generalization import ConsequentialRegion, TraceDiffusion
from jaxmem.models.similarity.grt import GRT
from jaxmem.models.similarity.learners import ALCOVE, ConfiguralCue, ShepardKannappan
from jaxmem.models.similarity.probabilistic import AshbyPerrin, ProbabilisticMDS
from jaxmem.models.similarity.rational import RationalCategorization
from jaxmem.models.similarity.scaling import MDS, DistanceDensity, SimilarityBias
from jaxmem.models.similarity.timed import TakaneSergent, VisualSearch

__all__ = [
    "ACTE", "ACTR", "ALCOVE", "ALL", "ART1", "BCDMEM", "BSB", "CHARM", "CMR", "DPSD", "EVSD",
    "FLMP", "GCM", "GRT", "HRN", "MDS", "NETWORKS", "RECOGNITION", "REM", "SAM", "SDM", "SRN",
    "TODAM", "UVSD", "ACTStar", "AshbyPerrin", "AtkinsonShiffrin", "AttentionLikelihood",
    "Autoassociator", "Backprop", "ConfiguralCue", "ConsequentialRegion", "ContextFluctuation",
    "Contrast", "DecisionBound", "DetectionModel", "DistanceDensity", "Ennis", "ExponentialLaw",
    "GuessingUVSD", "LinearAssociator", "MDSChoice", "MatchedFilter", "MatrixModel",
    "McClellandChappell", "MetcalfeMurdock", "Minerva2", "MixtureSD", "OneElement", "PowerLaw",
    "ProbabilisticMDS", "Prototype", "RationalCategorization", "RationalMemory", "ShepardKannappan",
    "SimilarityBias", "SimilarityChoice", "TakaneSergent", "TraceDiffusion", "TwoHighThreshold",
    "VisualSearch",
]  # fmt: skip

ALL: dict[str, type[Model]] = {
    model.__name__.lower(): model
    for model in (
        EVSD, UVSD, DPSD, GuessingUVSD, MixtureSD, TwoHighThreshold, Minerva2, SAM, TODAM, CHARM,
        MatchedFilter, MatrixModel, REM, McClellandChappell, BCDMEM, AttentionLikelihood,
        ContextFluctuation, AtkinsonShiffrin, MetcalfeMurdock, OneElement, CMR, ACTE, ACTStar, ACTR,
        RationalMemory, PowerLaw, ExponentialLaw, SimilarityChoice, MDSChoice, MDS, GCM, Prototype,
        FLMP, RationalCategorization, ALCOVE, ConfiguralCue, ConsequentialRegion, TraceDiffusion,
        ShepardKannappan, VisualSearch, TakaneSergent, SimilarityBias, Contrast, DistanceDensity,
        ProbabilisticMDS, GRT, DecisionBound, AshbyPerrin, Ennis, LinearAssociator, BSB, SDM,
        Autoassociator, Backprop, ART1, SRN, HRN,
    )
}  # fmt: skip
"""Every model, by its name on the command line."""

NETWORKS = {name: model for name, model in ALL.items() if issubclass(model, Connectionist)}
"""Those that `jaxmem.train` takes."""

RECOGNITION = {n: x for n, x in ALL.items() if issubclass(x, Recognizer) and n not in NETWORKS}
"""Those that do the recognition task with no likelihood to be learned."""
