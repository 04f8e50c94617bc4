"""The subcommands. They import the library inside their functions, so help is quick."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from inspect import signature
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any

import typer

# Each subcommand, and those of its parameters that name a file to read.
COMMANDS = {
    **dict.fromkeys(("reduce", "simulate", "grow", "prune", "design", "sensitivity"), ("file",)),
    "draw": ("file",),
    "votes": ("file", "truth"),
    "fit": ("file", "test"),
    "predict": ("file", "model"),
}


def _guarded(command: Callable[..., None], inputs: tuple[str, ...]) -> Callable[..., None]:
    """Refuse, before any work, to write over an input or to write two things to one file."""

    @wraps(command)
    def run(**options: Any) -> None:
        paths = {
            name: Path(value)
            for name, value in options.items()
            if isinstance(value, Path) or (name in inputs and value and Path(value).is_file())
        }
        for (first, a), (second, b) in combinations(paths.items(), 2):
            same = a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()
            in_place = {first, second} == {"file", "save"} and "layers" in options
            if same and not in_place and not {first, second} <= {*inputs}:
                written, other = (first, second) if second in inputs else (second, first)
                role = "an input" if other in inputs else f"what --{other} writes"
                raise ValueError(f"--{written} {b} would replace {role}")
        command(**options)

    run.__signature__ = signature(command, eval_str=True)  # type: ignore[attr-defined]
    return run


app = typer.Typer(
    help="Error, capacity and growth of networks of unreliable deciders.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _name, _inputs in COMMANDS.items():
    _command = import_module(f"networks.cli.{_name}").command
    app.command(_name, short_help=_command.__doc__)(_guarded(_command, _inputs))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"chancalc {version('channel-calculus')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_print_version)
    ] = False,
) -> None:
    pass
