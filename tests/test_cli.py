import io
import json
import os
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import jaxmem as jm
from jaxmem.cli import arguments, main

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def jaxmem(monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["jaxmem", *map(str, words)])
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
    ("words", "cause"),
    [
        (["uvsd"], "no column 'subject'"),
        (["sdt"], "there is no model 'sdt'"),
        (["minerva2"], "--list-length"),
        (["uvsd", "--set", "slope=1"], "no parameter 'slope'"),
        (["uvsd", "--set", "sigma=wide"], "takes numbers"),
        (["uvsd", "--plot", "figure.docx"], "--plot must end in"),
        (["uvsd", "--scale", "six"], "its two ends"),
        (["uvsd", "--task", "recall"], "no task 'recall'"),
        (["uvsd", "--fixed", "sigma"], "NAME=VALUE"),
        (["todam", "--fixed", "encoding=some"], "encoding must be one of"),
        (["uvsd", "--column", "subject=ID", "--ratings", "4"], "off the scale 1 to 4"),
    ],
)
def test_errors_name_the_cause(jaxmem, file, words, cause):
    code, out, err = jaxmem("fit", words[0], file, *words[1:])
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


def test_every_model_can_be_named_and_its_help_lists_its_parameters(jaxmem):
    assert set(arguments.MODELS) == set(jm.models.ALL)
    for name, kind in jm.models.ALL.items():
        code, out, _ = jaxmem("simulate", name, "--help")
        assert (code, "--subjects" in out) == (0, True)
        assert all(f"`{own}`" in out and spec.meaning in out for own, spec in kind.specs().items())


def test_a_labs_file_is_described_by_options(jaxmem, people, tmp_path):
    coded = people.assign(
        rating=6 - people["rating"], status=people["status"].map({"old": 1, "new": 2})
    )
    rows = pd.concat([coded.assign(phase="test"), coded.assign(phase="practice")])
    rows.to_csv(tmp_path / "lab.csv", sep=";", index=False)
    options = "--where", "phase=test", "--recode", "status:1=old,2=new", "--scale", "5,0"
    out = jaxmem("fit", "uvsd", tmp_path / "lab.csv", *options, "--format", "json")[1]
    wanted = jm.fit(jm.models.UVSD(), people).table["mu"].tolist()
    assert [row["mu"] for row in json.loads(out)] == pytest.approx(wanted)


def test_nothing_is_overwritten_unasked(jaxmem, tmp_path):
    (path := tmp_path / "table.csv").write_text("precious")
    code, _, err = jaxmem("simulate", "uvsd", "--out", path)
    assert (code, "--overwrite" in err, path.read_text()) == (1, True, "precious")
    words = "--set", "mu={depth={a=1,b=2}}", "--lists", "2", "--task-set", "lures=8", "--seed", "3"
    assert jaxmem("simulate", "uvsd", *words, "--out", path, "--overwrite")[0] == 0
    model = jm.models.UVSD(mu=jm.Levels("depth", {"a": 1, "b": 2}))
    wanted = jm.simulate(model, jm.tasks.Recognition(32, lists=2, lures=8), seed=3)
    pd.testing.assert_frame_equal(pd.read_csv(path), wanted, check_dtype=False)


@pytest.mark.parametrize("word", ["plain", 'a "b", c'])
def test_a_long_table_is_written_as_a_short_one(word):
    from jaxmem.io.writing import as_csv

    table = pd.DataFrame(
        {"n": [1, 2, 3], "x": [1 / 3, None, -float("inf")], "=w": [word, None, "=1"]}
    )
    short, long = (pd.read_csv(io.StringIO(as_csv(x))) for x in (table, pd.concat([table] * 4000)))
    pd.testing.assert_frame_equal(long[:3], short)
    assert (list(long)[2], long.iloc[2, 2]) == ("'=w", "'=1")


def test_json_is_strict_and_keeps_infinities():
    from jaxmem.io.writing import as_json

    table = pd.DataFrame({"x": [0.1 + 0.2, -float("inf"), None], "n": [1, 2, 3]})
    assert json.loads(as_json(table), parse_constant=pytest.fail) == [
        {"x": 0.1 + 0.2, "n": 1}, {"x": "-inf", "n": 2}, {"x": None, "n": 3},
    ]  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    ["dpsd", f"{EXAMPLES}/own_model.py:TwoStrengths", f"{EXAMPLES}/own_simulator.py:DeltaRule"],
)
def test_every_verb_takes_a_model_of_ours_or_the_users(model, jaxmem, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JAXMEM_CACHE_DIR", str(tmp_path / "cache"))
    is_simulator, task = "simulator" in model, ("--task", "example")

    def table(*words):
        code, out, err = jaxmem(*words, "--format", "csv")
        assert code == 0, err
        return pd.read_csv(io.StringIO(out))

    assert jaxmem("simulate", model, "--subjects", 6, "--out", "data.csv")[0] == 0
    assert table("parameters", model)["free"].any()
    assert (
        table("fit", model, "data.csv", *task, "--plot", "fit.png", "--save", "fit.zip")["outcome"]
        != "failed"
    ).all()
    assert jm.load("fit.zip").table["subject"].tolist() == [1, 2, 3, 4, 5, 6]
    brief = "--chains", 2, "--warmup", 100, "--draws", 100
    assert (
        table("sample", model, "data.csv", *task, *brief, "--plot", "sample.svg")["sd"].gt(0).all()
    )
    assert table("recover", model, "--replicates", 100)["coverage"].min() > 0.7
    if is_simulator:
        assert "held-out error" in jaxmem("emulate", model)[1]
    else:
        assert table("predict", model)["probability"].sum() == pytest.approx(2)
        assert len(table("compare", model, "evsd", "data.csv")) == 2


@pytest.mark.slow
def test_networks_are_trained(jaxmem, tmp_path):
    out = jaxmem(
        "train",
        "linearassociator",
        "--networks",
        3,
        "--format",
        "csv",
        "--plot",
        tmp_path / "x.pdf",
    )[1]
    assert pd.read_csv(io.StringIO(out))["network"].nunique() == 3


@pytest.mark.slow
@pytest.mark.parametrize("mode", [0o700, 0o777])
def test_compiled_code_is_kept_only_where_others_cannot_write(mode, tmp_path):
    (folder := tmp_path / "compiled").mkdir()
    folder.chmod(mode)
    own = {n: x for n, x in os.environ.items() if "CACHE" not in n} | {
        "JAXMEM_CACHE_DIR": str(tmp_path)
    }
    subprocess.run([sys.executable, "-m", "jaxmem", "predict", "uvsd"], env=own, check=True)
    assert any(folder.iterdir()) == (mode == 0o700)
