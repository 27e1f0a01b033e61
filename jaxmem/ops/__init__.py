"""Array kernels that the models are built from."""

from jaxmem.ops.convolution import convolve, correlate
from jaxmem.ops.normal import bivariate_normal_cdf
from jaxmem.ops.similarity import Echo, echo, summed_similarity

__all__ = ["Echo", "bivariate_normal_cdf", "convolve", "correlate", "echo", "summed_similarity"]
