"""The entry point. Subcommands import the library inside their functions, so help is quick."""

import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from networks.extras import MissingExtraError

COMMANDS = (
    *("reduce", "simulate", "grow", "prune", "design", "sensitivity", "draw"),
    *("votes", "fit", "predict"),
)

app = typer.Typer(
    help="Error, capacity and growth of networks of unreliable deciders.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.callback()(lambda: None)
for name in COMMANDS:
    if find_spec(f"networks.cli.{name}"):
        app.command(name)(import_module(f"networks.cli.{name}").command)


def main() -> None:
    """Run `chancalc`. Bad input becomes one line on standard error and exit status 1."""
    try:
        app(prog_name="chancalc")
    except (ValueError, TypeError, MissingExtraError) as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(
            f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"
        )
