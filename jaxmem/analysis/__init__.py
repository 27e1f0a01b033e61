"""Measures on long tables of recognition data, observed or simulated."""

from jaxmem.analysis.forced import afc_d_prime, afc_proportion, forced_choice, forced_choice_bias
from jaxmem.analysis.misfit import ChiSquare, chi_square
from jaxmem.analysis.profiles import Profile, profile
from jaxmem.analysis.rates import roc, yes_no
from jaxmem.analysis.resampling import Bootstrap, bootstrap
from jaxmem.analysis.shape import Curvature, curvature
from jaxmem.analysis.simultaneous import SimultaneousFit, simultaneous_fit

__all__ = [
    "Bootstrap", "ChiSquare", "Curvature", "Profile", "SimultaneousFit", "afc_d_prime",
    "afc_proportion", "bootstrap", "chi_square", "curvature", "forced_choice", "forced_choice_bias",
    "profile", "roc", "simultaneous_fit", "yes_no",
]  # fmt: skip
