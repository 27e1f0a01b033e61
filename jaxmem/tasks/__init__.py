"""Experimental paradigms."""

from jaxmem.core import Items
from jaxmem.tasks.base import Task
from jaxmem.tasks.categorization import Categorization, Generalization, OldNew
from jaxmem.tasks.category_learning import CategoryLearning
from jaxmem.tasks.choice import ForcedChoice
from jaxmem.tasks.comparisons import Judgement, SameDifferent, Triangle, VisualSearch
from jaxmem.tasks.continuous import ContinuousRecognition
from jaxmem.tasks.cued_recall import CuedPairs, CuedRecall
from jaxmem.tasks.forgetting import Retention, Spacing
from jaxmem.tasks.free_recall import FreeRecall
from jaxmem.tasks.heathcote import heathcote_massed, heathcote_spaced
from jaxmem.tasks.identification import FactorialIdentification, Identification
from jaxmem.tasks.interference import Fan, Interference
from jaxmem.tasks.learning import PairedAssociates
from jaxmem.tasks.pairs import CuedRecognition, PairRecognition, Pairs
from jaxmem.tasks.pattern_learning import Patterns, PrototypeLearning, SequentialLearning
from jaxmem.tasks.recognition import Recognition
from jaxmem.tasks.sequence import ResponseSequence
from jaxmem.tasks.standard import (
    category_length,
    frequency_judgement,
    list_length,
    list_strength,
    word_frequency,
)
from jaxmem.tasks.structures import five_four, randomization, six_types
from jaxmem.tasks.study_probe import StudyProbePause

__all__ = [
    "ALL", "Categorization", "CategoryLearning", "ContinuousRecognition", "CuedPairs", "CuedRecall",
    "CuedRecognition", "FactorialIdentification", "Fan", "ForcedChoice", "FreeRecall",
    "Generalization", "Identification", "Interference", "Items", "Judgement", "OldNew",
    "PairRecognition", "PairedAssociates", "Pairs", "Patterns", "PrototypeLearning", "Recognition",
    "ResponseSequence", "Retention", "SameDifferent", "SequentialLearning", "Spacing",
    "StudyProbePause", "Task", "Triangle", "VisualSearch", "category_length", "five_four",
    "frequency_judgement", "heathcote_massed", "heathcote_spaced", "list_length", "list_strength",
    "randomization", "six_types", "word_frequency",
]  # fmt: skip

ALL = (
    Recognition, ForcedChoice, PairRecognition, CuedRecognition, ContinuousRecognition, FreeRecall,
    CuedRecall, Interference, Retention, Spacing, PairedAssociates, Fan, Identification,
    FactorialIdentification, Categorization, CategoryLearning, OldNew, Generalization, Judgement,
    SameDifferent, Triangle, VisualSearch, SequentialLearning, PrototypeLearning, StudyProbePause,
)  # fmt: skip
