"""From files to tables, and between tables and arrays."""

from jaxmem.io.reading import read

__all__ = ["read"]
