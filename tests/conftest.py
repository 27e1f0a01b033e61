import os
from pathlib import Path

import jax
import pytest
from hypothesis import settings

import jaxmem as jm

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
os.environ["JAXMEM_CACHE_DIR"] = ""


@pytest.fixture(scope="session")
def reference():
    """The folder of outside data and peer results, which are not part of the project."""
    folder = os.environ.get("JAXMEM_REFERENCE_DIR")
    if not folder:
        pytest.skip("JAXMEM_REFERENCE_DIR does not name the folder of reference data")
    return Path(folder)


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


@pytest.fixture(scope="session")
def task():
    return jm.tasks.Recognition(list_length=32, ratings=6, lists=4)


@pytest.fixture(scope="session")
def people(task):
    """Counts of 12 simulated UVSD subjects who differ."""
    return jm.simulate(jm.models.UVSD(), task, subjects=12, counts=True, population=jm.Population())
