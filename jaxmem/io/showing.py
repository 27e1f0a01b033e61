"""How a result prints in a terminal and in a notebook."""

from html import escape

import pandas as pd

_ROWS = 40


class Shown:
    def overview(self) -> list[str]:
        """What a reader of the results should know."""
        return []

    def _shown(self) -> list[pd.DataFrame]:
        return []

    def __repr__(self) -> str:
        tables = (
            own.to_string(
                max_rows=_ROWS,
                line_width=pd.get_option("display.width") or 100,
                float_format=rounded,
            )
            for own in self._shown()
        )
        return "\n".join([*self.overview(), *tables])

    def _repr_html_(self) -> str:
        tables = (
            own.to_html(max_rows=_ROWS, border=0, float_format=rounded) for own in self._shown()
        )
        # A notebook would otherwise typeset what lies between two dollar signs.
        lines = "<br>".join(map(escape, self.overview()))
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{lines}</p>{"".join(tables)}</div>'


def rounded(value: float) -> str:
    return f"{value:.4g}" if abs(value) < 100 else f"{value:.2f}"
