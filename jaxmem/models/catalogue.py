"""Every model, by its name on the command line."""

from jaxmem import models
from jaxmem.core import Model
from jaxmem.core.capabilities import Recognizer
from jaxmem.core.connectionist import Connectionist

_ORDER = """
EVSD UVSD DPSD GuessingUVSD MixtureSD TwoHighThreshold Minerva2 SAM TODAM CHARM MatchedFilter
MatrixModel REM McClellandChappell BCDMEM AttentionLikelihood ContextFluctuation AtkinsonShiffrin
MetcalfeMurdock OneElement CMR ACTE ACTStar ACTR RationalMemory PowerLaw ExponentialLaw
SimilarityChoice MDSChoice MDS GCM Prototype FLMP RationalCategorization ALCOVE ConfiguralCue
ConsequentialRegion TraceDiffusion ShepardKannappan VisualSearch TakaneSergent SimilarityBias
Contrast DistanceDensity ProbabilisticMDS GRT DecisionBound AshbyPerrin Ennis LinearAssociator BSB
SDM Autoassociator Backprop ART1 SRN HRN
"""

ALL: dict[str, type[Model]] = {name.lower(): getattr(models, name) for name in _ORDER.split()}

NETWORKS = {name: model for name, model in ALL.items() if issubclass(model, Connectionist)}
"""Those that `jaxmem.train` takes."""

RECOGNITION = {n: x for n, x in ALL.items() if issubclass(x, Recognizer) and n not in NETWORKS}
"""Those that do the recognition task with no likelihood to be learned."""
