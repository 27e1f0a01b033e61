import io
import sys

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import jaxmem as jm
from jaxmem.cli import main


@pytest.fixture
def jaxmem(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["jaxmem", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def file(people, tmp_path):
    people.rename(columns={"subject": "ID"}).to_csv(tmp_path / "data.csv", index=False)
    return tmp_path / "data.csv"


def test_models_lists_every_pair(jaxmem):
    code, out, _ = jaxmem("models", "--format", "csv")
    assert code == 0
    assert out.splitlines()[0] == "name,task,likelihood"
    assert {"uvsd,recognition,exact", "minerva2,recognition,numerical"} < set(out.splitlines())


def test_fit_prints_what_the_library_finds(jaxmem, file, people):
    options = "--column", "subject=ID", "--fixed", "sigma=1", "--format", "csv"
    code, out, err = jaxmem("fit", "uvsd", file, *options)
    expected = jm.fit(jm.models.UVSD(), people, fixed={"sigma": 1}).table
    columns = ["subject", "mu", "mu_se", "g2"]
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(out))[columns], expected[columns])
    assert code == 0
    assert "12 converged" in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["uvsd"], "no column 'subject'"),
        (["sdt"], "there is no model 'sdt'"),
        (["minerva2"], "--list-length"),
        (["uvsd", "--fixed", "sigma"], "NAME=VALUE"),
        (["todam", "--fixed", "encoding=some"], "encoding must be one of"),
        (["uvsd", "--column", "subject=ID", "--ratings", "4"], "off the scale 1 to 4"),
    ],
)
def test_errors_name_the_cause(jaxmem, file, arguments, cause):
    code, out, err = jaxmem("fit", arguments[0], file, *arguments[1:])
    assert (code, out) == (1, "")
    assert cause in err


def test_an_id_stays_text_in_a_spreadsheet_and_a_figure(jaxmem, people, tmp_path):
    people.query("subject == 1").assign(subject="=1+1").to_csv(tmp_path / "x.csv", index=False)
    out = jaxmem("fit", "uvsd", tmp_path / "x.csv", "--format", "csv")[1]
    assert out.splitlines()[1].startswith("'=1+1,")
    ax = jm.plot.roc({r"$\oops$": jm.fit(jm.models.UVSD(), people).predict()})
    ax.figure.savefig(tmp_path / "roc.png")
    assert len(ax.lines[0].get_xdata()) == 5
    plt.close("all")


@pytest.mark.slow
def test_the_demo_leaves_tables_and_figures_and_overwrites_nothing(jaxmem, tmp_path):
    assert jaxmem("demo", "--out", tmp_path)[0] == 0
    assert pd.read_csv(tmp_path / "comparison.csv")["model"][0] == "minerva2"
    assert {path.stem for path in tmp_path.glob("*.png")} == {"roc", "posterior", "recovery"}
    code, _, err = jaxmem("demo", "--out", tmp_path)
    assert code == 1
    assert "not empty" in err
