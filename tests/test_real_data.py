"""Public human data, against other software's fits of them."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import jaxmem as jm


@pytest.fixture(scope="module")
def rocs(reference):
    return jm.read(reference / "data/roc_klauer_kellen2015_6point.csv")


@pytest.mark.parametrize(
    ("name", "limit", "second"), [("UVSD", 1820.56, "sigma"), ("DPSD", 2074.19, "recollection")]
)
def test_459_people_are_fitted_as_well_as_by_any_peer(reference, rocs, name, limit, second):
    fit = jm.fit(getattr(jm.models, name)(), rocs)
    ours = fit.table.set_index("subject")
    peer = pd.read_csv(reference / "reference/roc6_reference.csv").query("model == @name")
    peer = peer.set_index("id").loc[ours.index]
    assert len(ours) == 459
    assert limit - 0.1 < fit.total["g2"] <= limit
    assert (ours["g2"] <= peer["G2"] + 0.01).all()
    sound = ours["outcome"] == "converged"
    assert sound.sum() > 300
    assert not (sound & (peer["n_unused_ratings"] > 0)).any()
    assert (ours["at_fault"] == "").equals(sound)
    columns, stable = (
        ["mu", second],
        peer["parameters_stable"] & (ours["outcome"] != "unidentified"),
    )
    np.testing.assert_allclose(ours.loc[stable, columns], peer.loc[stable, columns], 0.01, 0.01)


@pytest.mark.slow
def test_minerva_fits_them_between_equal_and_unequal_variance(rocs):
    fit = jm.fit(jm.models.Minerva2(), rocs, jm.tasks.Recognition(list_length=100))
    assert fit.total["failed"] == 0
    assert 1820 < fit.total["g2"] < jm.fit(jm.models.EVSD(), rocs).total["g2"]


@pytest.mark.slow
def test_the_threshold_model_matches_mptinr(reference):
    data = jm.read(reference / "data/roc_broeder_schuetz2009_e3.csv")
    model, vary = jm.models.TwoHighThreshold(), {"guessing": "percent_old"}
    row = jm.fit(model, data, by=None, vary=vary).table.iloc[0]
    found = row[["g2", "detect_old", "detect_new", "guessing_2[10]", "guessing_2[90]"]].tolist()
    assert found == pytest.approx([2.835736, 0.5561326, 0.4450308, 0.1411012, 0.6895514], abs=1e-5)

    def loss(p, cells):
        old, yes = cells["status"] == "old", cells["response"] == "old"
        guess = p[2:][pd.factorize(cells["percent_old"])[0]]
        rate = np.where(old, p[0] + (1 - p[0]) * guess, (1 - p[1]) * guess)
        return -cells["count"].to_numpy() @ np.log(np.where(yes, rate, 1 - rate))

    # MPTinR's individual fits sum to -4926.139, short of the maximum, so these are held to SciPy's.
    bounds = [(1e-6, 1 - 1e-6)] * 7
    best = [-minimize(loss, [0.5] * 7, (x,), bounds=bounds).fun for _, x in data.groupby("subject")]
    np.testing.assert_allclose(jm.fit(model, data, vary=vary).table["loglik"], best, atol=0.005)


def test_ids_that_restart_are_never_merged(reference):
    data = jm.read(reference / "data/recog_list_strength_starns2012.csv")
    with pytest.raises(ValueError, match=r"'experiment'.*merges different people"):
        jm.fit(jm.models.UVSD(), data)
    fit = jm.fit(jm.models.UVSD(), data, by=["experiment", "subject"])
    assert (fit.total["groups"], fit.total["failed"]) == (74, 0)
    assert fit.pooled == ("strength",)


@pytest.mark.slow
def test_pair_models_fit_buchlers_people(reference):
    example = runpy.run_path(Path(__file__).parents[1] / "examples/pairs.py")
    data, task = example["experiment"](reference / "data/pair_recog_buchler2008_e1.csv")
    assert (task.study.presentations, len(task.study.tests)) == (150, 160)
    fit = dict(example["fits"](data, task, ["minerva2"]))["minerva2"]
    assert fit.table["outcome"].tolist() == ["converged"] * 34
    cells = fit.predict().eval("expected = rating * probability").eval("given = rating * count")
    means = cells.groupby("condition")[["expected", "probability", "given", "count"]].sum()
    assert means.eval("expected / probability").corr(means.eval("given / count")) > 0.9
