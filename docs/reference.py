"""Write reference.md from the models' docstrings and declarations."""

from pathlib import Path

import jaxmem as jm
from jaxmem.inference.description import described

_HEAD = """# Model reference

`python docs/reference.py` writes this page from the code. A model's name on the command line is its
class's, in lower case. *Free* means by default, on its example task; `jm.parameters(model, task)`
has
that for yours, with the priors and plausible ranges."""


def page() -> str:
    every, parts = [kind() for kind in jm.tasks.ALL], [_HEAD]
    for kind in jm.models.ALL.values():
        tasks = [
            f"`{type(x).__name__}` ({x.likelihood(kind())})"
            for x in (*every, kind().example_task())
            if x.accepts(kind())
        ]
        parts += [
            f"## {kind.__name__}",
            described(kind),
            f"Tasks: {', '.join(dict.fromkeys(tasks))}.",
        ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page(), "utf-8")
