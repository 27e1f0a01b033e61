"""Measures of recognition, recall, similarity and networks, on observed or simulated data."""

from jaxmem.analysis.attention import optimal_attention
from jaxmem.analysis.environment import NeedOdds, need_odds
from jaxmem.analysis.forced import afc_d_prime, afc_proportion, forced_choice, forced_choice_bias
from jaxmem.analysis.hidden import Clusters, clusters
from jaxmem.analysis.misfit import ChiSquare, chi_square
from jaxmem.analysis.predictive import predicted_trials
from jaxmem.analysis.profiles import Profile, profile
from jaxmem.analysis.proximities import (
    Neighbours,
    Scaling,
    corner_test,
    nearest_neighbours,
    nonmetric_scaling,
    procrustes,
)
from jaxmem.analysis.rates import roc, yes_no
from jaxmem.analysis.recall import (
    category_clustering,
    first_recall,
    lag_crp,
    recall_errors,
    serial_position,
)
from jaxmem.analysis.resampling import Bootstrap, bootstrap
from jaxmem.analysis.separability import grt_hierarchy, marginal_invariance, sampling_independence
from jaxmem.analysis.shape import Curvature, curvature
from jaxmem.analysis.simultaneous import SimultaneousFit, simultaneous_fit

__all__ = [
    "Bootstrap", "ChiSquare", "Clusters", "Curvature", "NeedOdds", "Neighbours", "Profile",
    "Scaling", "SimultaneousFit", "afc_d_prime", "afc_proportion", "bootstrap",
    "category_clustering", "chi_square", "clusters", "corner_test", "curvature", "first_recall",
    "forced_choice", "forced_choice_bias", "grt_hierarchy", "lag_crp", "marginal_invariance",
    "nearest_neighbours", "need_odds", "nonmetric_scaling", "optimal_attention", "predicted_trials",
    "procrustes", "profile", "recall_errors", "roc", "sampling_independence", "serial_position",
    "simultaneous_fit", "yes_no",
]  # fmt: skip
