"""The models, by family."""

# Each loads on first use, since a command needs only one.
lazy from jaxmem.models.activation.act_r import ACTR
lazy from jaxmem.models.activation.act_star import ACTStar
lazy from jaxmem.models.activation.acte import ACTE
lazy from jaxmem.models.activation.laws import ExponentialLaw, PowerLaw
lazy from jaxmem.models.activation.rational import RationalMemory
lazy from jaxmem.models.catalogue import ALL, NETWORKS, RECOGNITION
lazy from jaxmem.models.detection.base import DetectionModel
lazy from jaxmem.models.detection.dpsd import DPSD
lazy from jaxmem.models.detection.gaussian import EVSD, UVSD
lazy from jaxmem.models.detection.guessing import GuessingUVSD
lazy from jaxmem.models.detection.mixture import MixtureSD
lazy from jaxmem.models.detection.threshold import TwoHighThreshold
lazy from jaxmem.models.matching.attention import AttentionLikelihood
lazy from jaxmem.models.matching.bcdmem import BCDMEM
lazy from jaxmem.models.matching.charm import CHARM
lazy from jaxmem.models.matching.matched_filter import MatchedFilter
lazy from jaxmem.models.matching.matrix import MatrixModel
lazy from jaxmem.models.matching.mcclelland_chappell import McClellandChappell
lazy from jaxmem.models.matching.minerva2 import Minerva2
lazy from jaxmem.models.matching.rem import REM
lazy from jaxmem.models.matching.todam import TODAM
lazy from jaxmem.models.networks.art import ART1
lazy from jaxmem.models.networks.autoassociator import Autoassociator
lazy from jaxmem.models.networks.backprop import Backprop
lazy from jaxmem.models.networks.linear import BSB, LinearAssociator
lazy from jaxmem.models.networks.recurrent import HRN, SRN
lazy from jaxmem.models.networks.sdm import SDM
lazy from jaxmem.models.recall.atkinson_shiffrin import AtkinsonShiffrin
lazy from jaxmem.models.recall.cmr import CMR
lazy from jaxmem.models.recall.fluctuation import ContextFluctuation
lazy from jaxmem.models.recall.metcalfe_murdock import MetcalfeMurdock
lazy from jaxmem.models.recall.one_element import OneElement
lazy from jaxmem.models.recall.sam import SAM
lazy from jaxmem.models.similarity.bounds import DecisionBound
lazy from jaxmem.models.similarity.choice import MDSChoice, SimilarityChoice
lazy from jaxmem.models.similarity.contrast import Contrast
lazy from jaxmem.models.similarity.ennis import Ennis
lazy from jaxmem.models.similarity.flmp import FLMP
lazy from jaxmem.models.similarity.gcm import GCM, Prototype
lazy from jaxmem.models.similarity.generalization import ConsequentialRegion, TraceDiffusion
lazy from jaxmem.models.similarity.grt import GRT
lazy from jaxmem.models.similarity.learners import ALCOVE, ConfiguralCue, ShepardKannappan
lazy from jaxmem.models.similarity.probabilistic import AshbyPerrin, ProbabilisticMDS
lazy from jaxmem.models.similarity.rational import RationalCategorization
lazy from jaxmem.models.similarity.scaling import MDS, DistanceDensity, SimilarityBias
lazy from jaxmem.models.similarity.timed import TakaneSergent, VisualSearch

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
