"""Printing, drawing, saving and loading."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import jaxmem as jm
from jaxmem.models import ALL, EVSD, UVSD

slow = pytest.mark.slow


def drawn(result, *what):
    ax = Figure().add_subplot()
    assert result.plot(*what, ax=ax) is ax
    assert all((ax.get_xlabel(), ax.get_ylabel(), ax.has_data()))
    return ax


def reloaded(result, tmp_path):
    jm.save(result, tmp_path / "result")
    with pytest.raises(FileExistsError):
        jm.save(result, tmp_path / "result")
    found = jm.load(tmp_path / "result")
    assert repr(found) == repr(result)
    return found


def test_a_fit_comes_back_whole_with_its_labels_as_text(people, tmp_path):
    fit = jm.fit(UVSD(), people.assign(subject="<b>" + people["subject"].astype(str)))
    found = reloaded(fit, tmp_path)
    pd.testing.assert_frame_equal(found.table, fit.table)
    pd.testing.assert_frame_equal(found.predict(), fit.predict())
    pd.testing.assert_series_equal(found.total, fit.total)
    np.testing.assert_array_equal(found.model.criteria, fit.model.criteria)
    assert "<b>" not in found._repr_html_()
    assert drawn(found).get_xlabel() == "False-alarm rate"
    (tmp_path / "result").write_bytes((tmp_path / "result").read_bytes()[:-50])
    with pytest.raises(ValueError, match="damaged"):
        jm.load(tmp_path / "result")


def test_a_study_does_too(task, tmp_path):
    study = jm.recover(UVSD(), task, replicates=30, chunk=10)
    found = reloaded(study, tmp_path)
    pd.testing.assert_frame_equal(found.table, study.table)
    assert drawn(found).get_xlabel() == "True mu"


@slow
@pytest.mark.filterwarnings("ignore:treat this posterior")
def test_and_a_posterior(people, tmp_path):
    data = pd.concat([people.assign(depth="a"), people.assign(depth="b")])
    posterior = jm.sample(EVSD(), data, vary={"mu": "depth"}, chains=2, warmup=100, draws=100)
    found = reloaded(posterior, tmp_path)
    wanted = posterior["posterior"]["mu_median"].sel(depth="b").median()
    assert found.summary().loc["mu_median[b]", "median"] == pytest.approx(wanted.item())
    assert len(drawn(found).containers) == 2
    assert len(drawn(found, "predictive").containers[0][0].get_xdata()) == 24
    drawn(found, "criteria_median")


@slow
@pytest.mark.parametrize(
    "name", [name for name in ALL if name not in (*jm.models.NETWORKS, "metcalfemurdock")]
)
def test_every_models_fit_is_drawn_saved_and_predicts_as_before(name, tmp_path):
    model = ALL[name]()
    task = model.example_task()
    fit = jm.fit(model, jm.simulate(model, task, subjects=2), task)
    found = reloaded(fit, tmp_path)
    drawn(found)
    assert repr(found.model) == repr(fit.model)
    if not fit.model.emulators:
        pd.testing.assert_frame_equal(jm.predict(found.model, task), jm.predict(fit.model, task))
