import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [
    p
    for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in p.read_text("utf-8")
]
pytestmark = pytest.mark.slow


def run(*arguments):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_in_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("-c", "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)))


def test_adam_finds_the_rate():
    found = re.search(r"Adam finds (\S+)", run(ROOT / "examples/gradients.py"))[1]
    assert float(found) == pytest.approx(0.6, abs=0.06)


def test_a_process_model_is_fitted_to_everyone_in_a_repetition_study(reference):
    script = ROOT / "examples/strength_and_frequency.py"
    header, *rows = run(script, reference / "data", "chen", 1, "uvsd", "charm").splitlines()
    assert header.split()[-1] == "failed"
    assert [(row.split()[0], row.split()[-1]) for row in rows] == [("uvsd", "0"), ("charm", "0")]


def test_sam_fits_murdocks_curves(reference, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = reference / "data/free_recall_murdock1962.csv"
    found = re.search(r"squares: RMSE (\S+)", run(ROOT / "examples/murdock.py", data, "squares"))
    assert float(found[1]) <= 0.065


def test_the_similarity_examples_run(reference, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "stress 0.0231" in run(ROOT / "examples/scaling.py", reference / "data", "colours")
    assert (tmp_path / "colours.png").exists()


def test_the_classic_results_of_cued_recall_are_fitted(reference):
    printed = run(ROOT / "examples/cued_recall.py", reference / "data")
    assert "ln a = 3.862, b = 0.1257" in printed
    assert "target_frequency[T.low]" in printed
