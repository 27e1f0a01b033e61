import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import jaxmem as jm
from jaxmem.models import EVSD, UVSD, Minerva2
from jaxmem.tasks import Items, Recognition


def test_trials_tally_to_the_counts(task):
    trials = jm.simulate(UVSD(), task, subjects=3, seed=5)
    assert list(trials) == ["subject", "status", "list", "rating"]
    assert len(trials) == 3 * 4 * 64
    counts = jm.simulate(UVSD(), task, subjects=3, seed=5, counts=True)
    counts = counts.set_index(["subject", "status", "rating"])["count"]
    assert (
        trials.value_counts(["subject", "status", "rating"]).to_dict()
        == counts[counts > 0].to_dict()
    )


@pytest.mark.parametrize("model", [UVSD(), Minerva2()], ids=["uvsd", "minerva2"])
def test_a_subject_depends_only_on_the_seed_and_its_number(model, task):
    options = {"counts": True, "population": jm.Population()}
    many = jm.simulate(model, task, subjects=1100, seed=1, **options)
    pd.testing.assert_frame_equal(
        jm.simulate(model, task, subjects=700, seed=1, batch_size=3, **options), many[: 700 * 12]
    )
    assert len(np.unique(many["count"].to_numpy().reshape(-1, 12), axis=0)) == 1100
    other = jm.simulate(model, task, subjects=1100, seed=2, **options)
    assert (other["count"] != many["count"]).mean() > 0.5


def test_a_population_has_the_stated_spread_and_effect():
    effect = jm.Levels("strength", {"weak": 0.5, "strong": 2.0})
    people = jm.Population(median={"mu": effect}, sd={"mu": 0.4}, effect_sd={"mu": 0.1})
    data = jm.simulate(EVSD(), Recognition(200, 2), subjects=2000, counts=True, population=people)
    truth = data.drop_duplicates("subject")
    weak, strong = truth["true_mu[weak]"], truth["true_mu[strong]"]
    assert weak.mean() == pytest.approx(0.5, abs=0.03)
    assert weak.std() == pytest.approx(np.hypot(0.4, 0.1), rel=0.05)
    assert (strong - weak).std() == pytest.approx(0.1 * 2**0.5, rel=0.05)
    assert truth["true_criteria_1"].nunique() == 1
    hits = data.query("status == 'old' and rating == 2 and strength == 'weak'")["count"]
    assert np.corrcoef(hits, weak)[0, 1] > 0.95


def test_item_classes_and_keyed_tasks_label_their_trials():
    def mixed(n):
        classes = {"a": Items(n, targets=2, lures=1), "b": Items(0, lures=3)}
        return Recognition(classes=classes, column="kind", lists=2)

    data = jm.simulate(UVSD(), {"length": {4: mixed(4), 8: mixed(8)}})
    sizes = data.groupby(["length", "kind", "status"]).size()
    assert (
        sizes[8].to_dict()
        == sizes[4].to_dict()
        == {("a", "new"): 2, ("a", "old"): 4, ("b", "new"): 6}
    )


def test_predict_takes_a_value_for_each_subject():
    table = jm.predict(EVSD(mu=[0.0, 1.0], criteria=[0.0]), Recognition(ratings=2))
    hits = table.query("status == 'old' and rating == 2").set_index("subject")["probability"]
    assert hits.to_dict() == pytest.approx({1: 0.5, 2: 0.8413447})


def test_parameters_says_what_is_free(task):
    table = jm.parameters(Minerva2(), task).set_index("parameter")
    assert table["free"].to_dict() == {
        "learning_rate": True,
        "noise": False,
        "recall": False,
        "similarity": False,
        "forgetting": False,
        "criteria": True,
    }
    assert table.loc["learning_rate", "support"] == "between 0 and 1"
    assert not jm.parameters(UVSD(), task, fixed={"sigma": 1}).set_index("parameter")["free"][
        "sigma"
    ]


def test_a_partial_prior_keeps_the_other_defaults():
    table = jm.parameters(UVSD(), priors={"sigma": jm.Prior(1.0)}).set_index("parameter")
    assert table["prior"]["sigma"] == "median 1, sd 0.4, spread 0.3"


def test_importing_and_using_jaxmem_changes_no_jax_setting():
    script = """if True:
        import os, sys, jax
        before = dict(jax.config.values), dict(os.environ)
        import jaxmem as jm
        jm.models.UVSD()
        assert not {"pandas", "numpyro", "matplotlib"} & set(sys.modules)
        for name in jm.__all__:
            getattr(jm, name)
        jm.predict(jm.models.UVSD())
        assert all(jax.config.values[name] == value for name, value in before[0].items())
        assert dict(os.environ) == before[1]
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
