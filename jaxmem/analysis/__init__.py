"""Measures on long tables of recognition and recall, observed or simulated."""

from jaxmem.analysis.environment import NeedOdds, need_odds
from jaxmem.analysis.forced import afc_d_prime, afc_proportion, forced_choice, forced_choice_bias
from jaxmem.analysis.misfit import ChiSquare, chi_square
from jaxmem.analysis.predictive import predicted_trials
from jaxmem.analysis.profiles import Profile, profile
from jaxmem.analysis.rates import roc, yes_no
from jaxmem.analysis.recall import (
    category_clustering,
    first_recall,
    lag_crp,
    recall_errors,
    serial_position,
)
from jaxmem.analysis.resampling import Bootstrap, bootstrap
from jaxmem.analysis.shape import Curvature, curvature
from jaxmem.analysis.simultaneous import SimultaneousFit, simultaneous_fit

__all__ = [
    "Bootstrap", "ChiSquare", "Curvature", "NeedOdds", "Profile", "SimultaneousFit", "afc_d_prime",
    "afc_proportion", "bootstrap", "category_clustering", "chi_square", "curvature", "first_recall",
    "forced_choice", "forced_choice_bias", "lag_crp", "need_odds", "predicted_trials", "profile",
    "recall_errors", "roc", "serial_position", "simultaneous_fit", "yes_no",
]  # fmt: skip
