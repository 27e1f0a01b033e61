"""Experimental paradigms."""

from jaxmem.core import Items
from jaxmem.tasks.base import Task
from jaxmem.tasks.choice import ForcedChoice
from jaxmem.tasks.continuous import ContinuousRecognition
from jaxmem.tasks.cued_recall import CuedPairs, CuedRecall
from jaxmem.tasks.forgetting import Retention, Spacing
from jaxmem.tasks.free_recall import FreeRecall
from jaxmem.tasks.heathcote import heathcote_massed, heathcote_spaced
from jaxmem.tasks.interference import Fan, Interference
from jaxmem.tasks.learning import PairedAssociates
from jaxmem.tasks.pairs import CuedRecognition, PairRecognition, Pairs
from jaxmem.tasks.recognition import Recognition
from jaxmem.tasks.sequence import ResponseSequence
from jaxmem.tasks.standard import (
    category_length,
    frequency_judgement,
    list_length,
    list_strength,
    word_frequency,
)

__all__ = [
    "ALL", "ContinuousRecognition", "CuedPairs", "CuedRecall", "CuedRecognition", "Fan",
    "ForcedChoice", "FreeRecall", "Interference", "Items", "PairRecognition", "PairedAssociates",
    "Pairs", "Recognition", "ResponseSequence", "Retention", "Spacing", "Task", "category_length",
    "frequency_judgement", "heathcote_massed", "heathcote_spaced", "list_length", "list_strength",
    "word_frequency",
]  # fmt: skip

ALL = (
    Recognition, ForcedChoice, PairRecognition, CuedRecognition, ContinuousRecognition, FreeRecall,
    CuedRecall, Interference, Retention, Spacing, PairedAssociates, Fan,
)  # fmt: skip
