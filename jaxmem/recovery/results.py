"""The result of a recovery study. Its summaries read one chunk at a time."""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from jaxmem.core.checks import listed, one_of
from jaxmem.io.showing import Shown
from jaxmem.recovery.folder import Folder
from jaxmem.recovery.plan import Chunk
from jaxmem.recovery.tallies import Score, paired_correlations, paired_sums
lazy from jaxmem import plot

UNDECIDED = "undecided"
_LOWER_IS_BETTER = {"rmse": True, "width": True, "correlation": False, "power": False}


@dataclass(frozen=True, repr=False)
class Recovery(Shown):
    """The result of `recover`, or of `jaxmem.load` on a study's folder.

    Attributes
    ----------
    chunks
        A function that gives the parts of `table` in turn.
    interval
        The probability that each interval claims.
    likelihood
        The label of the least exact of the fitted likelihoods.
    notes
        Anything that was chosen on the user's behalf.
    keys
        The columns that tell the study's designs, truths and models apart.
    missing
        The replicates that a folder still lacks, over all of those.
    """

    chunks: Callable[[], Iterable[pd.DataFrame]] = field(repr=False)
    interval: float
    likelihood: str
    notes: tuple[str, ...]
    keys: tuple[str, ...] = ()
    missing: int = 0

    @classmethod
    def of(cls, folder: Folder, done: list[int]) -> Recovery:
        own = folder.manifest
        sizes = [Chunk(*chunk).size for chunk in own["chunks"]]
        return cls(
            partial(folder.tables, done), own["study"]["interval"], own["likelihood"],
            tuple(own["notes"]), tuple(own["keys"]), sum(sizes) - sum(sizes[n] for n in done),
        )  # fmt: skip

    def overview(self) -> list[str]:
        head = f"Recovery ({self.likelihood} likelihood, {self.interval:.0%} intervals)"
        return [
            head + f", with {self.missing:,} replicates still to run" * bool(self.missing),
            *self.notes,
        ]

    def _shown(self) -> list[pd.DataFrame]:
        return [] if self.missing else [self.summary()]

    def plot(self, parameter: str | None = None, ax: Any = None) -> Any:
        """A parameter's estimates against the truth, or its RMSE over a sweep.

        By default it is the first that is not a criterion; or with several models, their confusion.
        """
        if parameter is None and self.keys == ("model", "fit_model"):
            return plot.matrix(self.confusion(), ax)
        names = self.summary().dropna(subset="rmse").index.unique("parameter")
        if parameter is None and names.empty:
            raise ValueError("no fitted parameter has a true value to draw it against")
        parameter = parameter or min(names, key=lambda name: name.startswith("criteria"))
        if "trials_per_subject" in self.keys:
            return plot.sweep(self.summary(), parameter, ax=ax)
        return plot.recovery(self.examples(), parameter, ax)

    def examples(self) -> pd.DataFrame:
        """Up to 2,000 rows of each parameter, design and truth, from models that fit their own
        data.
        """
        parts = {}
        for labels, rows in self._groups(self.keys):
            if labels not in parts:
                parts[labels] = rows.groupby("parameter").head(2000).dropna(subset="true")
        table = pd.concat(parts.values(), ignore_index=True)
        is_own = table["model"] == table["fit_model"] if "model" in table else table.index < 0
        return table[is_own] if is_own.any() else table

    @cached_property
    def table(self) -> pd.DataFrame:
        """``replicate, parameter, true, estimate, lower, upper, outcome``, loaded on first use.

        It has ``subject`` where a replicate has several, ``model`` and ``fit_model`` where two
        models take part, and the columns of a sweep or grid. Sampling adds ``rank``, the share of
        the posterior that lies below the truth. A formula adds each effect's ``p``, and several
        fitted models add each replicate's ``aic`` and ``bic``.
        """
        return pd.concat(self._chunks(), ignore_index=True)

    def summary(self) -> pd.DataFrame:
        """A row per parameter: ``bias, rmse, correlation, coverage`` and median interval ``width``.

        Of its ``estimates``, those that ``failed`` or are infinite are ``unusable``. They count as
        misses in the coverage, and are left out of the other figures. ``unidentified`` ones stay
        in.
        """
        self._warn()
        return self._summary.copy()

    @cached_property
    def _summary(self) -> pd.DataFrame:
        scores = defaultdict[tuple, Score](Score)
        for labels, rows in self._groups(self.keys):
            codes, names = pd.factorize(rows["parameter"])
            values = np.stack([rows[name] for name in ("true", "estimate", "lower", "upper")])
            faults = [(rows["outcome"] == own).to_numpy() for own in ("failed", "unidentified")]
            order = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
            for name, index in zip(names, order, strict=True):
                scores[*labels, name].add(values.take(index, 1), *(own[index] for own in faults))
        return _frame(
            {key: own.figures() for key, own in scores.items()}, [*self.keys, "parameter"]
        )

    def tradeoffs(self) -> pd.DataFrame:
        """The correlations between the errors of a subject's estimates, in fits that converged.

        One near ±1 means that the data can hardly tell two parameters apart.
        """
        self._warn()
        sums, columns = dict[tuple, Any](), dict[tuple, list]()
        for labels, rows in self._groups(self.keys):
            codes, found = pd.factorize(rows["parameter"])
            subject = rows["subject"].to_numpy(int, na_value=0) if "subject" in rows else 1
            is_scored = (
                np.bincount(codes, np.isfinite(rows["true"]) & (subject > 0), len(found)) > 0
            )
            names = columns.setdefault(labels, _of_subjects(found[is_scored].tolist()))
            place = pd.Index(names).get_indexer(found)[codes]
            kept = (place >= 0) & (subject > 0) & (rows["outcome"] == "converged").to_numpy()
            fit, fits = pd.factorize(
                (rows["replicate"].to_numpy() * (np.max(subject) + 1) + subject)[kept]
            )
            errors = np.full((len(names), len(fits)), np.nan)
            errors[place[kept], fit] = (rows["estimate"] - rows["true"]).to_numpy()[kept]
            sums[labels] = sums.get(labels, 0) + paired_sums(errors)
        rows = {
            (*labels, name): dict(zip(names, row, strict=True))
            for labels, names in columns.items()
            for name, row in zip(names, paired_correlations(sums[labels]), strict=True)
        }
        return _frame(rows, [*self.keys, "parameter"])

    def power(self, alpha: float = 0.05) -> pd.DataFrame:
        """How often each effect of a formula is ``detected``, with a 95% interval for that share.

        It is the power where the ``true`` effect is not 0, and the rate of false positives where it
        is. A test is two-sided: the t test of `Fit.effects`, or whether a central posterior
        interval leaves out 0. An effect with no test is ``untested``, and counts as not detected.
        ``true`` is NaN where it is unknown, or differs between replicates, as from the prior.
        """
        if not 0 < alpha < 1:
            raise ValueError(f"alpha must lie between 0 and 1, got {alpha!r}")
        self._warn()
        sums: dict[tuple, Any] = defaultdict(int)
        truths = defaultdict[tuple, set](set)
        for labels, rows in self._groups(self.keys):
            effects = rows[rows["parameter"].str.contains(r"_loc\[(?!Intercept\])")]
            for name, own in effects.groupby("parameter", sort=False):
                truths[*labels, name] |= {own["true"].min(skipna=False), own["true"].max()}
                found = (own["p"] < alpha).sum(), own["p"].isna().sum()
                sums[*labels, name] += np.array([*found, len(own)])
        if not sums:
            raise ValueError("power needs a formula with an effect, as in vary='mu ~ condition'")
        figures = {
            key: {
                "true": min(truths[key]) + 0.0 if len(truths[key]) == 1 else np.nan,
                "detected": hits / count,
                "low": betaincinv(hits, count - hits + 1, 0.025) if hits else 0.0,
                "high": betaincinv(hits + 1, count - hits, 0.975) if hits < count else 1.0,
                "replicates": int(count), "untested": int(untested),
            }
            for key, (hits, untested, count) in sums.items()
        }  # fmt: skip
        return _frame(figures, [*self.keys, "parameter"])

    def confusion(self, criterion: Literal["aic", "bic"] = "aic") -> pd.DataFrame:
        """For each generating ``model``, the share of replicates that each ``fit_model`` wins.

        A replicate in which any fit failed is ``undecided``.
        """
        counts = self._wins(criterion)
        return counts.div(counts.sum(axis=1), axis=0)

    def inversion(self, criterion: Literal["aic", "bic"] = "aic") -> pd.DataFrame:
        """For each winning ``fit_model``, the share of its wins that each ``model`` generated.

        That is the chance that a model is the true one, if all were equally likely beforehand.
        """
        counts = self._wins(criterion).stack().unstack("model", sort=False)
        return counts.div(counts.sum(axis=1), axis=0)

    def needed(self, parameter: str, **targets: float) -> pd.Series:
        """The swept design with the fewest trials in all that meets every target.

        ``rmse`` and ``width`` are upper limits, and ``correlation`` and ``power`` lower ones. A
        design must meet them under every truth and model of the study.
        """
        if "trials_per_subject" not in self.keys or not targets:
            raise ValueError("needed takes a study with a sweep, and a target such as rmse=0.1")
        for name in targets:
            one_of("a target", name, tuple(_LOWER_IS_BETTER))
        figures = self.summary()
        if "power" in targets:
            figures["power"] = self.power()["detected"]
        rows = figures.reset_index()
        if parameter not in set(rows["parameter"]):
            raise ValueError(
                f"the study has no {parameter!r}, only {listed(rows['parameter'].unique())}"
            )
        rows = rows[rows["parameter"] == parameter]
        if "fit_model" in rows and (rows["model"] == rows["fit_model"]).any():
            rows = rows[rows["model"] == rows["fit_model"]]
        meets = pd.concat(
            [rows[n] <= x if _LOWER_IS_BETTER[n] else rows[n] >= x for n, x in targets.items()],
            axis=1,
        ).all(axis=1)
        design = [
            n
            for n in self.keys
            if n not in ("truth", "model", "fit_model") and not n.startswith("grid_")
        ]
        rows = rows[meets.groupby([rows[name] for name in design]).transform("all")]
        if rows.empty:
            raise ValueError(
                f"no design in the sweep meets {targets} for {parameter}; add larger ones"
            )
        best = (rows["trials_per_subject"] * rows.get("subjects", 1)).idxmin()
        return rows.loc[best].rename(None)

    def _wins(self, criterion: str) -> pd.DataFrame:
        one_of("criterion", criterion, ("aic", "bic"))
        if "fit_model" not in self.keys:
            raise ValueError("this needs a study of several models, as in recover([a, b], task)")
        self._warn()
        keys = [*(name for name in self.keys if name not in ("model", "fit_model")), "model"]
        wins: dict[tuple, Any] = defaultdict(int)
        for labels, rows in self._groups(keys):
            scores = rows.drop_duplicates(["replicate", "fit_model"])
            names = scores["fit_model"].unique().tolist()
            scores = scores.pivot(index="replicate", columns="fit_model", values=criterion)[
                names
            ].to_numpy()
            is_best = scores <= scores.min(1, keepdims=True) + 1e-6
            shares = is_best / is_best.sum(1, keepdims=True).clip(1)
            wins[labels] += pd.Series(
                [*shares.sum(0), (~is_best.any(1)).sum()], [*names, UNDECIDED]
            )
        return _frame(wins, keys).rename_axis(columns="fit_model")

    def _warn(self) -> None:
        if self.missing:
            warnings.warn(
                f"{self.missing:,} of the study's replicates are still to run", stacklevel=3
            )

    def _chunks(self) -> Iterable[pd.DataFrame]:
        self._warn()
        return list(self.chunks()) or [pd.DataFrame()]

    def _groups(self, keys: Iterable[str]) -> Iterator[tuple[tuple, pd.DataFrame]]:
        for table in self.chunks():
            yield from table.groupby(list(keys), sort=False) if keys else [((), table)]


def opened(path: Path) -> Recovery:
    if (folder := Folder.found(path)) is None:
        raise FileNotFoundError(f"{path} holds no study")
    return Recovery.of(folder, [*filter(folder.has, range(len(folder.manifest["chunks"])))])


def _of_subjects(names: list[str]) -> list[str]:
    """Without the group level, whose names extend those of the subjects' values."""
    stems = {name: re.sub(r"(_item)?_(median|scale)(?=\[|$)", "", name) for name in names}
    is_effect = re.compile(r"_(loc|scale)\[").search
    return [n for n in names if not is_effect(n) and (stems[n] == n or stems[n] not in stems)]


def _frame(rows: dict[tuple, Any], names: list[str]) -> pd.DataFrame:
    index = pd.MultiIndex.from_tuples(rows, names=names)
    return pd.DataFrame(list(rows.values()), index if len(names) > 1 else index.get_level_values(0))
