import json
import subprocess
import sys
import time

import pytest

from jaxmem.cli import timing


def row(device, size, seconds, found=0.5):
    known = {"family": "detection", "job": "fit", "compile_s": 1, "host_mb": 1, "device_mb": None}
    return known | {"device": device, "size": size, "steady_s": seconds, "found": [found]}


def test_a_device_pays_from_where_its_lead_passes_one_and_must_agree():
    cpu = [row("cpu", size, size / 100) for size in (10, 1000, 10_000)]
    table = timing.compared(
        [*cpu, row("gpu", 10, 1), row("gpu", 1000, 1), row("gpu", 10_000, 2, 0.6)]
    )
    assert table["lead"].dropna().tolist() == pytest.approx([0.1, 10, 50])
    assert table["agrees"].dropna().tolist() == [True, True, False]
    assert timing.pays_from(table)[0]["subjects"] == 100
    assert timing.pays_from(timing.compared([*cpu, row("gpu", 10, 1)]))[0]["subjects"] is None


@pytest.mark.slow
def test_two_devices_are_timed_in_turn_and_agree():
    contest = timing.Contest({"cpu": "cpu", "other": "cpu"}, time.monotonic() + 600)
    contest.run(["activation"], ["simulate", "gradient", "sample"])
    other = timing.compared(contest.rows).query("device == 'other'").dropna(subset="lead")
    assert (contest.errors, set(other["job"])) == ([], {"simulate", "gradient", "sample"})
    assert other["agrees"].all()
    assert (other.groupby("job")["compile_s"].first() > 0.1).all()


@pytest.mark.slow
@pytest.mark.parametrize("minutes", [0.01, 5])
def test_the_command_writes_what_it_had_time_for(minutes, tmp_path):
    words = (
        "--family",
        "detection",
        "--job",
        "gradient",
        "--minutes",
        str(minutes),
        "--out",
        tmp_path,
    )
    subprocess.run([sys.executable, "-m", "jaxmem", "benchmark", *words], check=True)
    found = json.loads((tmp_path / "benchmark.json").read_text())
    assert (found["out_of_time"], bool(found["timings"])) == (minutes < 1, minutes > 1)
    assert (tmp_path / "benchmark.png").stat().st_size
