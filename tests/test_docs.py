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
def test_the_code_in_a_page_runs(page):
    run("-c", "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)))


def test_the_examples_run(people, tmp_path):
    people.to_csv(tmp_path / "data.csv", index=False)
    assert "minerva2" in run(ROOT / "examples/compare_models.py", tmp_path / "data.csv", 32)
    assert "coverage" in run(ROOT / "examples/own_model.py")
    assert "coverage" in run(ROOT / "examples/own_simulator.py")
    assert "mu_loc[age]" in run(ROOT / "examples/hierarchical.py")
    assert "Deblurring" in run(ROOT / "examples/schema_abstraction.py")
    found = re.search(r"Adam finds (\S+)", run(ROOT / "examples/gradients.py"))[1]
    assert float(found) == pytest.approx(0.6, abs=0.06)


def test_a_process_model_is_fitted_to_everyone_in_a_repetition_study(reference):
    script = ROOT / "examples/strength_and_frequency.py"
    header, *rows = run(script, reference / "data", "chen", 1, "uvsd", "charm").splitlines()
    assert header.split()[-1] == "failed"
    assert [(row.split()[0], row.split()[-1]) for row in rows] == [("uvsd", "0"), ("charm", "0")]
