"""Run a script with its verbs cut down in size: ``python -m tests.small SCRIPT ARGUMENTS``."""

import runpy
import sys

import jaxmem as jm
from jaxmem.inference import training


def capped(verb, **limits):
    def run(*arguments, **options):
        return verb(
            *arguments, **options | {n: min(options.get(n) or x, x) for n, x in limits.items()}
        )

    return run


def few_subjects(read):
    def run(*arguments, **options):
        data = read(*arguments, **options)
        if "subject" not in data or data["subject"].nunique() < 20:
            return data
        return data[data["subject"].isin(data["subject"].unique()[::8])]

    return run


if __name__ == "__main__":
    jm.sample = capped(jm.sample, chains=2, warmup=50, draws=50, predictive=10)
    jm.recover = capped(jm.recover, replicates=30)
    jm.read = few_subjects(jm.read)
    training._RECALLS, training._STEPS, training._TRIALS = 6000, 10**5, 10**6
    sys.argv = sys.argv[1:]
    runpy.run_path(sys.argv[0], run_name="__main__")
