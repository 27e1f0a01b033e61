"""What a new user waits for: a large file, the command's start, and a whole fit against R's.

Run ``python -m benchmarks.waiting`` with any of ``read``, ``tally`` and ``start``. The last needs
``Rscript`` with the package ordinal, and the 459 people's ratings in ``JAXMEM_REFERENCE_DIR``.
"""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measure import measure, race

_R = """suppressMessages(library(ordinal))
data <- read.csv(commandArgs(TRUE))
data <- transform(data[data$count > 0, ], old = as.numeric(status == "old"))
one <- function(rows) {
  rows$rating <- factor(rows$rating, ordered = TRUE)
  fit <- suppressWarnings(clm(rating ~ old, ~old, data = rows, weights = count, link = "probit"))
  c(fit$beta, fit$zeta, fit$logLik)
}
write.csv(t(sapply(split(data, data$subject), one)))
"""


def trials(subjects: int, counts: bool = False):
    import jaxmem as jm

    return jm.simulate(jm.models.UVSD(), subjects=subjects, counts=counts, progress=False)


def written(path: Path, subjects: int):
    """With padded ids, and a time on each row, as labs' files have."""
    data = trials(subjects)
    data["subject"] = data["subject"].astype(str).str.zfill(6)
    data["rt"] = np.random.default_rng(0).lognormal(size=len(data)).round(4)
    data.to_csv(path, index=False)
    return lambda: len(data)


def tallied(data):
    from jaxmem.io.judgements import standardised
    from jaxmem.io.tally import tally
    from jaxmem.models import UVSD

    return tally(
        standardised(data), UVSD(), None, by=["subject"], conditions=(), pool=()
    ).counts.sum()


def reading(path: Path):
    import jaxmem as jm

    return lambda: tallied(jm.read(path))


def read() -> None:
    with TemporaryDirectory() as folder:
        for subjects in (3_907, 39_063):
            measure(written, path := Path(folder, "trials.csv"), subjects)
            _, seconds, peak, rows = measure(reading, path)
            print(
                f"{rows:,.0f} rows, {path.stat().st_size / 1e6:.0f} MB: {seconds:.1f} s, peak "
                f"{peak:,.0f} MB"
            )


def tallying(way: str, subjects: int, counts: bool):
    data = trials(subjects, counts)
    if way == "jaxmem":
        return partial(tallied, data)
    groups = partial(data.groupby, ["subject", "status", "rating"])
    return lambda: (groups()["count"].sum() if counts else groups().size()).sum()


def tally() -> None:
    for subjects, counts in ((12_345, False), (234_567, True)):
        ours, bare = race(
            {way: partial(tallying, way, subjects, counts) for way in ("jaxmem", "pandas")}
        ).values()
        assert ours.result == bare.result
        print(
            f"{subjects:,} subjects, counts={counts}: {ours.steady:.3f} s, "
            f"{ours.steady / bare.steady:.2f} times pandas"
        )


def seconds(*words: object, **variables: str) -> float:
    start = time.perf_counter()
    subprocess.run(
        list(map(str, words)), env=os.environ | variables, capture_output=True, check=True
    )
    return time.perf_counter() - start


def start() -> None:
    file = Path(os.environ["JAXMEM_REFERENCE_DIR"], "data/roc_klauer_kellen2015_6point.csv")
    with TemporaryDirectory() as folder:
        (script := Path(folder, "fit.R")).write_text(_R)
        ours = partial(seconds, sys.executable, "-m", "jaxmem", JAXMEM_CACHE_DIR=folder)
        fit = partial(ours, "fit", "uvsd", file, "--format", "csv")
        print(f"A first fit: {fit():.2f} s")
        rounds = [(ours("--help"), fit(), seconds("Rscript", script, file)) for _ in range(7)]
    print(
        "Medians: --help {:.2f} s, a later fit {:.2f} s, R {:.2f} s".format(*np.median(rounds, 0))
    )


if __name__ == "__main__":
    for job in sys.argv[1:]:
        {"read": read, "tally": tally, "start": start}[job]()
