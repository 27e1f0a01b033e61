"""Classic models of human memory as fast, differentiable JAX functions."""

# Names load on first use, so that `jaxmem --help` need not wait for JAX or pandas.
lazy from jaxmem import analysis, core, models, ops, plot, tasks, testing
lazy from jaxmem.core import Levels, Model, NumPySimulator, Prior, Simulator, option, param
lazy from jaxmem.inference.comparison import compare
lazy from jaxmem.inference.description import parameters
lazy from jaxmem.inference.distribution import Responses, counts, responses
lazy from jaxmem.inference.emulating import emulate
lazy from jaxmem.inference.fitting import Fit, fit
lazy from jaxmem.inference.sampling import sample
lazy from jaxmem.io import read
lazy from jaxmem.models.matching import minerva2
lazy from jaxmem.recovery import Recovery, recover
lazy from jaxmem.simulation import Population, predict, simulate
lazy from jaxmem.simulation.training import Training, train
lazy from jaxmem.storage import load, save

__version__ = "0.1.0"

__all__ = [
    "Fit", "Levels", "Model", "NumPySimulator", "Population", "Prior", "Recovery", "Responses",
    "Simulator", "Training", "analysis", "compare", "core", "counts", "emulate", "fit", "load",
    "minerva2", "models", "ops", "option", "param", "parameters", "plot", "predict", "read",
    "recover", "responses", "sample", "save", "simulate", "tasks", "testing", "train",
]  # fmt: skip
