"""The ``jaxmem`` command. Its imports are lazy, so that ``--help`` is instant."""

import gc
import os
import sys
import warnings
from contextlib import suppress
from typing import Any

import typer

import jaxmem as jm
from jaxmem.caching import cache_folder
from jaxmem.cli.options import grouped
from jaxmem.cli.output import say
from jaxmem.cli.verbs import COMMANDS
lazy from jaxmem.cli import arguments
lazy from jaxmem.inference.description import described

app = typer.Typer(
    help=f"jaxmem {jm.__version__}: classic models of human memory, simulated and fitted. "
    "`jaxmem fit MODEL --help` lists a model's parameters.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in COMMANDS:
    app.command()(grouped(_command))


def main() -> None:
    """Run the command in ``sys.argv``, and exit."""
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    words = sys.argv[1:]
    try:
        if (
            "--help" in words
            and len(words) > 2
            and not words[1].startswith("-")
            and arguments.is_model(words[1])
        ):
            print(described(arguments.model_class(words[1])), end="\n\n")
        with warnings.catch_warnings():
            warnings.showwarning = _warn
            app()
    except (ValueError, TypeError, OSError, ImportError, SyntaxError, MemoryError) as error:
        say(f"Error: {error or 'there is not enough memory'}")
        sys.exit(1)


def start() -> None:
    """`main`, as a process of its own."""
    _keep_compiled_code()
    # Importing JAX and pandas makes no garbage, but would set off many full collections.
    gc.set_threshold(200_000)
    try:
        main()
    finally:
        gc.freeze()


def _warn(message: Any, *_: Any, **__: Any) -> None:
    say(f"Warning: {message}")


def _keep_compiled_code() -> None:
    """JAX runs what it finds there, so nobody else may be able to write to it."""
    if (root := cache_folder()) is None or "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    with suppress(OSError):
        root.mkdir(0o700, parents=True, exist_ok=True)
        (folder := root / "compiled").mkdir(0o700, exist_ok=True)
        own, outer = folder.lstat(), root.stat()
        if os.name == "posix" and (
            own.st_uid != os.getuid() or own.st_mode & 0o077 or outer.st_mode & 0o022
        ):
            return
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
        os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(10**9))
