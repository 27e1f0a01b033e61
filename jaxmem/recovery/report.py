"""A finished study's tables as CSV, and a page that holds them with their figures."""

import json
from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import partial
from html import escape
from io import BytesIO
from operator import call
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from jaxmem import plot
from jaxmem.io.writing import as_csv, write_whole
from jaxmem.plot.figures import plain
from jaxmem.recovery.folder import Folder
from jaxmem.recovery.results import Recovery
from jaxmem.runtime import in_parallel

_PANELS, _POINTS, _ROWS = 12, 2000, 2000
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Recovery study</title>
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src
'unsafe-inline'"> <style>
body {{ font: 15px/1.4 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem
}} table {{ border-collapse: collapse; font-variant-numeric: tabular-nums }}
td, th {{ padding: .15rem .6rem; text-align: right; border-bottom: 1px solid #ddd }}
img {{ max-width: 100% }}
</style>
{}
</html>
"""

type Panel = tuple[str, Callable[..., Any]]


def publish(folder: Folder, study: Recovery) -> None:
    """``summary.csv`` comes last, so it marks a study as finished."""
    summary, tradeoffs = in_parallel(call, [study.summary, study.tradeoffs])
    first, tables = next(iter(study.chunks())), {"tradeoffs": tradeoffs}
    if "p" in first and first["parameter"].str.contains(r"_loc\[(?!Intercept\])").any():
        tables["power"] = study.power()
    if "fit_model" in study.keys:
        tables |= {"confusion": study.confusion(), "inversion": study.inversion()}
    page = _PAGE.format("\n".join(_sections(folder, study, summary, first, tables)))
    write_whole(folder.path / "report.html", page.encode())
    for name, table in (tables | {"summary": summary}).items():
        write_whole(folder.path / f"{name}.csv", as_csv(table.reset_index()).encode())


def _sections(
    folder: Folder, study: Recovery, summary: pd.DataFrame, first: pd.DataFrame, tables: dict
) -> Iterator[str]:
    settings, rows = folder.manifest["study"], summary.reset_index()
    models = ", ".join(dict.fromkeys(case["name"] for case in settings["cases"]))
    yield f"<h1>Recovery of {escape(models)}, from simulated data</h1>"
    yield _text(
        f"{settings['replicates']:,} replicates of each design, truth and model, by "
        f"{settings['method']}, with {study.interval:.0%} intervals and seed {settings['seed']}. "
        f"The likelihood is {study.likelihood}. Of {rows['estimates'].sum():,} estimates, "
        f"{rows['failed'].sum():,} are from fits that failed, and {rows['unidentified'].sum():,} "
        "from fits that were unidentified."
    )
    yield from (_text(f"Note: {note}.") for note in study.notes)
    if "confusion" in tables:
        yield "<h2>Models</h2>" + _text(
            "By AIC, which takes trials to be independent. Confusion is the share of a model's "
            "data that each fit wins. Inversion is the share of a fit's wins that each model made."
        )
        for name in ("confusion", "inversion"):
            yield _figure(_matrices(tables[name], name.capitalize()), 5.5) + _table(tables[name])
    if "power" in tables:
        yield "<h2>Effects</h2>" + _text(
            "The share detected at α = .05: power where the true effect is not 0, and false "
            "positives where it is."
        )
        yield _figure(_sweeps(study, tables["power"], "detected")) + _table(tables["power"])
    yield "<h2>Parameters</h2>" + _text(
        "Failed and infinite estimates are unusable. They count as misses in the coverage, and are "
        "left out of the other figures."
    )
    yield _figure(_sweeps(study, summary, "rmse")) + _table(summary)
    keys = list(study.keys)
    if "fit_model" in first and (first["fit_model"] == first["model"]).any():
        first = first[first["fit_model"] == first["model"]]
    shown = ", ".join(f"{name} = {first[name].iloc[0]}" for name in keys)
    first = first[(first[keys] == first[keys].iloc[0]).all(axis=1)].dropna(subset="true")
    first = first.groupby("parameter").head(_POINTS)
    yield _text(f"Up to {_POINTS:,} of the first estimates{' at ' * bool(keys)}{shown}:")
    names = first["parameter"].unique()
    yield _figure([("", partial(plot.recovery, first, name)) for name in names])
    yield "<h2>Trade-offs</h2>" + _text("Correlations between the errors, in fits that converged.")
    yield _figure(_matrices(tables["tradeoffs"], "")[:1], 5.5) + _table(tables["tradeoffs"])
    details = {
        "versions": folder.manifest["versions"],
        **settings,
        "cases": settings["cases"][:_PANELS],
    }
    text = escape(json.dumps(details, indent=1, ensure_ascii=False))
    yield f"<details><summary>Settings and versions</summary><pre>{text}</pre></details>"


def _sweeps(study: Recovery, table: pd.DataFrame, figure: str) -> list[Panel]:
    if "trials_per_subject" not in study.keys:
        return []
    known = table.dropna(subset=figure)
    names = known.index.unique("parameter")
    return [("", partial(plot.sweep, known, name, figure)) for name in names]


def _matrices(table: pd.DataFrame, title: str) -> list[Panel]:
    outer = table.index.names[:-1]
    parts = table.groupby(outer, sort=False) if outer else [((), table)]
    return [
        (
            ", ".join(
                [title] * bool(title) + [f"{n} = {x}" for n, x in zip(outer, labels, strict=True)]
            ),
            partial(plot.matrix, own.droplevel(outer).dropna(axis=1, how="all")),
        )
        for labels, own in parts
        if own.notna().any(axis=None) and len(own) <= 2 * _PANELS
    ]


def _figure(panels: list[Panel], inches: float = 3.4) -> str:
    if not (panels := panels[:_PANELS]):
        return ""
    across = min(len(panels), int(14 // inches))
    down, picture = -(-len(panels) // across), BytesIO()
    figure = Figure((inches * across, 0.9 * inches * down), layout="constrained")
    for number, (title, draw) in enumerate(panels, 1):
        ax = draw(ax=figure.add_subplot(down, across, number))
        ax.set_title(plain(title) or ax.get_title(), size=10)
    figure.savefig(picture, format="png", dpi=90)
    source = b64encode(picture.getvalue()).decode()
    return f'<p><img alt="A figure of these results" src="data:image/png;base64,{source}"></p>'


def _table(table: pd.DataFrame) -> str:
    shown = table.reset_index().rename_axis(columns=None)
    return str(
        shown.to_html(
            index=False, border=0, float_format="{:.4g}".format, na_rep="", max_rows=_ROWS
        )
    )


def _text(text: str) -> str:
    return f"<p>{escape(text)}</p>"
