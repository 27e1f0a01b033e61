"""The README's code and every example run, at a small size, and print or draw what they say."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from jaxmem.testing import check_model

ROOT = Path(__file__).parents[1]
# Its arguments, in which {data} is the folder of public data; and a word that it prints.
EXAMPLES = {
    "attractors.py": ("", "closed form"),
    "categorization.py": ("{data} nosofsky kruschke", "sensitivity"),
    "compare_models.py": ("{data}/roc_klauer_kellen2015_6point.csv 32", "minerva2"),
    "cued_recall.py": ("{data}", "ln a ="),
    "effects.py": ("", "intact_rearranged"),
    "gradients.py": ("", "Adam finds"),
    "hebbian_recurrent.py": ("", "separation"),
    "hierarchical.py": ("", "mu_loc[age]"),
    "interference.py": ("", "rehearsals"),
    "model_recovery.toml": ("", "TODAM"),
    "murdock.py": ("{data}/free_recall_murdock1962.csv squares", "RMSE"),
    "own_model.py": ("", "coverage"),
    "own_simulator.py": ("", "coverage"),
    "pairs.py": ("{data}/pair_recog_buchler2008_e1.csv uvsd dpsd", "uvsd"),
    "peers.py": ("lists.csv 50 CMR", "temperature_median"),
    "power.toml": ("", "no effect"),
    "scaling.py": ("{data} colours", "stress"),
    "schema_abstraction.py": ("", "Deblurring"),
    "strength_and_frequency.py": ("{data} chen 1 uvsd", "failed"),
}


def run(folder, *words):
    own = os.environ | {"PYTHONPATH": str(ROOT), "MPLBACKEND": "agg"}
    done = subprocess.run(
        [sys.executable, "-m", *map(str, words)],
        cwd=folder,
        env=own,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_example_is_listed():
    assert {path.name for path in ROOT.glob("examples/*.*")} == set(EXAMPLES)


def test_the_model_reference_is_up_to_date():
    page = runpy.run_path(ROOT / "docs/reference.py")["page"]()
    assert page == (ROOT / "docs/reference.md").read_text("utf-8"), "run python docs/reference.py"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "model"), [("own_model.py", "TwoStrengths"), ("own_simulator.py", "DeltaRule")]
)
def test_a_users_model_is_short_and_keeps_the_contract(name, model):
    path = ROOT / "examples" / name
    assert len(path.read_text("utf-8").splitlines()) < 30
    check_model(runpy.run_path(path)[model]())


@pytest.mark.examples
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs(name, request, tmp_path):
    (words, printed), path = EXAMPLES[name], ROOT / "examples" / name
    data = request.getfixturevalue("reference") / "data" if "{data}" in words else None
    if "lists.csv" in words:
        sizes = "--list-length", 5, "--lists", 12, "--subjects", 4
        run(
            tmp_path,
            "jaxmem",
            "simulate",
            "cmr",
            "--task",
            "freerecall",
            *sizes,
            "--out",
            "lists.csv",
        )
    if name.endswith(".toml"):
        assert printed in run(
            tmp_path, "jaxmem", "recover", path, "--replicates", 10, "--out", "run"
        )
    else:
        assert printed in run(
            tmp_path, "tests.small", path, *(x.format(data=data) for x in words.split())
        )


@pytest.mark.examples
@pytest.mark.parametrize(
    ("page", "figure"), [("README.md", "roc.png"), ("docs/getting-started.md", "figure.pdf")]
)
def test_a_new_users_first_code_runs(page, figure, tmp_path):
    code = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    (tmp_path / "page.py").write_text("\n".join(code), "utf-8")
    assert "coverage" in run(tmp_path, "tests.small", "page.py")
    assert (tmp_path / figure).exists()
