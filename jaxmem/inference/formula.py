"""Reading a formula such as ``~ strength * age + (1 + strength | subject) + (1 | item)``."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
lazy import formulaic
lazy from formulaic.errors import FormulaicError
lazy from formulaic.transforms import TRANSFORMS
lazy from formulaic.utils.variables import get_expression_variables

from jaxmem.core.checks import listed

# Formulaic has no terms for random effects.
_RANDOM = re.compile(r"\+?\s*\(((?:[^()|]|\([^()]*\))*)(\|\|?)([^()|]*)\)")
_QUOTED = re.compile("`([^`]*)`")


def is_formula(text: str, columns: Collection[str]) -> bool:
    return text not in columns and any(sign in text for sign in "~+*:(|")


@dataclass(frozen=True)
class Formula:
    """One parameter's formula.

    ``subject`` holds the terms that differ between subjects; None means all that can.
    ``item`` is the column whose levels have an effect each.
    """

    name: str
    text: str
    fixed: str
    subject: str | None
    correlated: bool
    item: str | None
    columns: tuple[str, ...]
    subject_columns: tuple[str, ...]

    @classmethod
    def of(
        cls, name: str, text: str, columns: Collection[str], by: Sequence[str], is_table: bool
    ) -> Formula:
        """Parse it, and if ``columns`` are those of a table, check it against them."""
        left, _, right = text.rpartition("~")
        where = f"the formula for {name}, {text!r},"
        if left.strip() not in ("", name):
            raise ValueError(f"{where} has {left.strip()!r} before the ~")
        random = [(t.strip(), bar, f.strip(" `")) for t, bar, f in _RANDOM.findall(right)]
        own = [term for term in random if set(map(str.strip, term[2].split(":"))) == set(by)]
        if partly := [
            f for term in random if term not in own and (f := term[2]) in (*by, "subject")
        ]:
            raise ValueError(
                f"{where} has a term for {partly[0]!r}, but by= is {list(by) or None}. If each "
                f"group is a person, write (1 | {':'.join(by) or 'subject'}). If people "
                "have several sessions, use by='subject', with the session in the formula or pool="
            )
        others = [term for term in random if term not in own]
        if len(own) > 1:
            raise ValueError(
                f"{where} has two terms for subjects; join them, with || for independent"
            )
        if len(others) > 1 or any(terms != "1" for terms, _, _ in others):
            raise ValueError(
                f"{where} has a random effect that is not supported. Besides one term for the "
                "subjects, it may have one (1 | column), for items that are crossed with them"
            )
        fixed = _RANDOM.sub("", right).strip().removeprefix("+") or "1"
        subject, bar, _ = own[0] if own else (None, "||", "")
        item = others[0][2] if others else None
        used, differing = (_variables(where, terms or "1", columns) for terms in (fixed, subject))
        missing = [c for c in (*used, *differing, item) if c is not None and c not in columns]
        if missing and is_table:
            raise ValueError(
                f"{where} names {listed(missing)}, but there is no such column; "
                f"there are {listed(columns, 20)}"
            )
        if extra := [column for column in differing if column not in used]:
            raise ValueError(
                f"{where} has {listed(extra)} for subjects, but no overall effect of it"
            )
        return cls(name, text, fixed, subject, bar == "|", item, used, differing)

    def __str__(self) -> str:
        return f"the formula for {self.name}, {self.text!r},"

    def matrix(self, terms: Any, rows: pd.DataFrame) -> pd.DataFrame:
        """The model matrix of some terms, or of an earlier matrix's ``model_spec``."""
        try:
            with np.errstate(all="ignore"):
                found = formulaic.model_matrix(terms, rows, context={}, na_action="ignore")
        except FormulaicError as error:
            raise ValueError(f"{self} cannot be evaluated: {error}") from None
        values = found.to_numpy(float)
        if not values.size:
            raise ValueError(f"{self} has no terms")
        if bad := list(found.columns[~np.isfinite(values).all(0)]):
            raise ValueError(f"{self} gives {listed(bad)} a value that is not finite")
        return found


def _variables(where: str, terms: str, columns: Collection[str]) -> tuple[str, ...]:
    try:
        parsed = formulaic.Formula(terms)
        if not isinstance(parsed, formulaic.SimpleFormula):
            raise ValueError(f"{where} has a | outside a term such as (1 | item)")
        found: set[str] = set()
        for factor in (factor for term in parsed for factor in term.factors):
            if factor.eval_method.name == "LOOKUP":
                found.add(factor.expr)
            elif factor.eval_method.name == "PYTHON":
                # Formulaic's own list leaves out a column named like a transform, such as lag.
                used = get_expression_variables(_QUOTED.sub("None", factor.expr))
                roots = {x.root for x in used if x.Role.VALUE in x.roles}
                found |= {x for x in roots if x in columns or x not in TRANSFORMS}
                found |= set(_QUOTED.findall(factor.expr))
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(f"{where} cannot be read: {str(error).splitlines()[0]}") from None
    return tuple(sorted(map(str, found), key=terms.find))
