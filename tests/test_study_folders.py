"""Keeping a study on disk, and sharing it out."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import pandas as pd
import pytest

import jaxmem as jm
from jaxmem.cli import studies
from jaxmem.cli.options import Setup
from jaxmem.models import EVSD, UVSD
from jaxmem.recovery.identity import described, difference
from jaxmem.tasks import Recognition

slow = pytest.mark.slow
STUDY = {
    "model": UVSD(),
    "task": Recognition(32, lists=4),
    "replicates": 60,
    "seed": 5,
    "chunk": 10,
}
LONG = ["recover", "uvsd", "--replicates", "60000", "--chunk", "1500", "--seed", "5"]


@pytest.fixture
def unpublished(monkeypatch):
    """Drawing the report is most of a small study's time."""
    monkeypatch.setattr("jaxmem.recovery.study.publish", lambda *_: None)


@pytest.fixture(scope="module")
def unbroken():
    return jm.recover(**STUDY).table


@pytest.fixture(scope="module")
def long_unbroken():
    return jm.recover(UVSD(), replicates=60_000, seed=5).table


def same(found, wanted):
    pd.testing.assert_frame_equal(found, wanted, rtol=1e-6, atol=1e-6)


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*.*")}


def start(*words, **variables):
    return subprocess.Popen([sys.executable, "-m", *map(str, words)], env=os.environ | variables)


def wait_for(condition, process):
    deadline = time.monotonic() + 180
    while not condition():
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.002)


def test_damaged_chunks_are_redone_and_the_others_left_alone(tmp_path, unbroken, unpublished):
    jm.recover(**STUDY, out=tmp_path)
    files = sorted(tmp_path.glob("chunks/*"))
    files[0].write_bytes(files[0].read_bytes()[:-40])
    flipped = bytearray(files[1].read_bytes())
    flipped[800] ^= 1
    files[1].write_bytes(flipped)
    files[2].write_bytes(files[5].read_bytes())
    files[3].write_bytes(b"")
    kept = files[4].stat().st_mtime_ns
    with pytest.warns(UserWarning, match="40 of the study's replicates"):
        assert jm.load(tmp_path).summary()["estimates"].eq(20).all()
    same(jm.recover(**STUDY, out=tmp_path).table, unbroken)
    assert files[4].stat().st_mtime_ns == kept


@pytest.mark.parametrize("room", [0, 1, 4])
def test_a_study_stopped_by_a_full_disk_resumes(room, tmp_path, unbroken, unpublished, monkeypatch):
    writes = iter(range(room))

    def synced(descriptor):
        if next(writes, None) is None:
            os.ftruncate(descriptor, 100)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", synced)
        with pytest.raises(OSError, match="No space"):
            jm.recover(**STUDY, out=tmp_path)
    assert len(contents(tmp_path)) == room
    same(jm.recover(**STUDY, out=tmp_path).table, unbroken)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 6}, "seed 5, not 6"),
        ({"replicates": 61}, "replicates 60, not 61"),
        ({"model": UVSD(mu=1.00000001)}, "model mu"),
        ({"task": Recognition(32, lists=4, repetitions=2)}, "repetitions 1, not 2"),
        ({"truth": jm.Population()}, "truth"),
    ],
)
def test_another_studys_folder_is_refused_and_untouched(change, cause, tmp_path, unpublished):
    jm.recover(**STUDY, out=tmp_path, shard="1/6")
    before = contents(tmp_path)
    with pytest.raises(FileExistsError, match=f"different study.*{cause}"):
        jm.recover(**STUDY | change, out=tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["summary.csv", "manifest.json"])
def test_so_is_one_with_other_files(name, tmp_path):
    (tmp_path / name).write_text("[1]")
    before = contents(tmp_path)
    with pytest.raises(FileExistsError, match=name):
        jm.recover(**STUDY, out=tmp_path)
    assert contents(tmp_path) == before


def test_the_order_of_a_covariates_categories_is_part_of_a_study():
    first, second = (pd.DataFrame({"g": pd.Categorical(["a", "b"], list(x))}) for x in ("ab", "ba"))
    assert "categories" in difference(described(first), described(second))


def test_other_versions_can_read_a_study_but_not_add_to_it(tmp_path, unpublished):
    jm.recover(**STUDY, out=tmp_path, shard=(1, 2))
    path = tmp_path / "manifest.json"
    manifest = json.loads(path.read_bytes())
    path.write_text(json.dumps(manifest | {"versions": manifest["versions"] | {"jax": "0.1"}}))
    assert jm.load(tmp_path).missing == 30
    with pytest.raises(ValueError, match=r"begun with jax 0\.1"):
        jm.recover(**STUDY, out=tmp_path)
    path.write_text(json.dumps(manifest | {"version": 2}))
    with pytest.raises(ValueError, match="newer jaxmem"):
        jm.load(tmp_path)


def test_shards_and_an_executor_give_the_results_of_one_process(tmp_path, unbroken, unpublished):
    left = [jm.recover(**STUDY, out=tmp_path, shard=f"{n}/4").missing for n in (3, 1, 4, 2)]
    assert left == [50, 30, 20, 0]
    same(jm.load(tmp_path).table, unbroken)
    with ThreadPoolExecutor(2) as pool:
        same(jm.recover(**STUDY, executor=pool).table, unbroken)
    with pytest.raises(ValueError, match="from 1 to n"):
        jm.recover(**STUDY, out=tmp_path, shard="0/4")


@slow
def test_a_run_killed_at_several_moments_resumes(tmp_path, long_unbroken):
    def chunks(count):
        return lambda: len([*tmp_path.glob("chunks/*.parquet")]) >= count

    for moment in [(tmp_path / "manifest.json").exists, chunks(3), chunks(17), chunks(40)]:
        with start("jaxmem", *LONG, "--out", tmp_path) as process:
            wait_for(moment, process)
            process.kill()
        assert process.returncode == -signal.SIGKILL
        assert not (tmp_path / "summary.csv").exists()
    assert start("jaxmem", *LONG, "--out", tmp_path).wait() == 0
    same(jm.load(tmp_path).table, long_unbroken)
    assert pd.read_csv(tmp_path / "summary.csv")["estimates"].eq(60_000).all()


@slow
def test_several_devices_give_the_results_of_one(tmp_path, long_unbroken):
    several = {
        "JAX_PLATFORMS": "cpu",
        "JAX_NUM_CPU_DEVICES": "3",
        "JAX_DUMP_IR_TO": str(tmp_path / "code"),
    }
    assert start("jaxmem", *LONG, "--out", tmp_path / "run", **several).wait() == 0
    same(jm.load(tmp_path / "run").table, long_unbroken)
    for kernel in ("_chunk", "_climb"):
        assert "num_partitions = 3" in next(tmp_path.glob(f"code/*{kernel}*")).read_text()


@slow
def test_a_dask_cluster_that_loses_a_worker_gives_them_too(tmp_path, long_unbroken):
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        workers = list(client.run(os.getpid).values())
        with start(
            "jaxmem", *LONG, "--out", tmp_path, "--scheduler", cluster.scheduler_address
        ) as process:
            wait_for(lambda: len([*tmp_path.glob("chunks/*.parquet")]) >= 6, process)
            os.kill(workers[0], signal.SIGKILL)
            assert len([*tmp_path.glob("chunks/*.parquet")]) < 40
        assert process.returncode == 0
    same(jm.load(tmp_path).table, long_unbroken)


@slow
def test_labels_stay_text_in_the_report_and_the_tables(tmp_path):
    script, formula = "<script>$\\x$</script>", "=1+1"
    jm.recover(
        {script: UVSD(), formula: EVSD()},
        Recognition,
        sweep={"lists": [2, 4]},
        replicates=30,
        out=tmp_path,
    )
    tags, page = [], (tmp_path / "report.html").read_text("utf-8")
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page)
    assert "script" not in dict(tags)
    assert "&lt;script&gt;" in page
    assert {own["src"][:14] for tag, own in tags if tag == "img"} == {"data:image/png"}
    confusion = pd.read_csv(tmp_path / "confusion.csv")
    assert f"'{formula}" in set(confusion["model"]) & set(confusion)


def test_a_file_says_what_the_arguments_would(tmp_path):
    (path := tmp_path / "study.toml").write_text("""
        model = ["uvsd", {kind = "evsd", name = "equal", mu = 2}]
        replicates = 7
        by = "none"
        task = {kind = "Recognition", classes = {weak = {count = 4}}}
        sweep = {lists = [1, 2]}
        truth = {median = {mu = {condition = {a = 1, b = 2}}}, sd = {mu = 0.1}}
        priors = {mu = {median = 1, sd = 2}}
    """)
    found = studies.settings([str(path)], Setup(ratings=4), {"replicates": 9, "seed": None})
    assert (list(found["model"]), found["model"]["equal"].mu) == (["UVSD", "equal"], 2)
    assert (found["replicates"], found["by"], found["priors"]["mu"].sd) == (9, None, 2)
    assert found["task"](lists=2) == Recognition(None, 4, 2, classes={"weak": jm.tasks.Items(4)})
    assert found["truth"].median["mu"]["b"] == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("model = ", "is not TOML"),
        ("seed = 1", "needs a model"),
        ("model = 'uvsd'\nreplicate = 5", "has 'replicate'"),
        ("model = 'uvsd'\n[task]\nkind = 'recall'", "no task 'recall'"),
        ("model = 'gcm'\nsweep = {trials = [8]}", "must name its task"),
        ("model = 'uvsd'\n[truth]\nmu = 1", "truth has 'mu'"),
        ("model = 'uvsd'\ntask = {lists = 1}\nsweep = {lists = [2]}", "is swept"),
    ],
)
def test_a_mistake_in_a_file_is_named(text, cause, tmp_path):
    (path := tmp_path / "study.toml").write_text(text)
    with pytest.raises(ValueError, match=cause):
        studies.settings([str(path)], Setup(), {})
