import runpy
from pathlib import Path

import pytest

from jaxmem import models

pytestmark = pytest.mark.slow

GLOBAL = ["minerva2", "sam", "todam", "charm", "matchedfilter", "matrixmodel"]
CONTEXT_NOISE = ["bcdmem", "attentionlikelihood"]


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(Path(__file__).parents[1] / "examples/effects.py")


@pytest.fixture(scope="module")
def effects(example):
    return example["table"]()


def test_only_the_unmodified_global_models_have_a_large_list_strength_effect(effects):
    ratio = effects["list_strength"]
    assert (ratio[GLOBAL] > 1.5).all()
    assert (ratio[["rem", "mcclellandchappell"]] < 1).all()
    assert (abs(ratio[["sam, differentiated", *CONTEXT_NOISE]] - 1) < 0.03).all()
    assert ratio["todam, continuous"] < 1.15


def test_a_longer_list_hurts_unless_other_items_add_no_noise(effects):
    kept = effects["length"]
    assert (kept[[*GLOBAL, "rem", "mcclellandchappell", "sam, differentiated"]] < 0.85).all()
    assert (abs(kept[CONTEXT_NOISE] - 1) < 1e-3).all()
    assert kept["todam, continuous"] > 0.95


def test_word_frequency_mirrors_only_where_a_model_knows_of_it(effects):
    assert set(effects.index[effects["mirror"]]) == {"rem", *CONTEXT_NOISE}


def test_z_roc_slopes(effects):
    weak, strong = effects["slope_weak"], effects["slope_strong"]
    assert (strong - weak)[["sam", "attentionlikelihood"]].max() < -0.05
    assert max(weak["rem"], strong["rem"], weak["minerva2"], strong["minerva2"]) < 0.8
    assert abs(effects.loc["todam, continuous", ["slope_weak", "slope_strong"]] - 1).max() < 0.02


def test_every_model_that_stores_pairs_tells_intact_from_rearranged(effects):
    found = effects["intact_rearranged"]
    assert set(found.index[found.isna()]) == {"matchedfilter", "mcclellandchappell", *CONTEXT_NOISE}
    assert (found.dropna() > 0.2).all()


@pytest.mark.parametrize(
    "model",
    [models.TODAM(association=0), models.CHARM(association=0), models.SAM(association=0.075)],
    ids=lambda x: type(x).__name__,
)
def test_without_associations_rearranged_pairs_are_as_familiar(example, model):
    assert abs(example["association"](model)) < 0.03
