"""The subcommands. They import the library inside their functions, so help is quick."""

import re
from importlib import import_module
from inspect import signature
from itertools import combinations
from pathlib import Path
from typing import Any, get_args

import click

from networks.cli import network
from networks.cli.options import declared, flag

# Each subcommand, and those of its parameters that name a file to read.
COMMANDS = {
    **dict.fromkeys(
        ("reduce", "simulate", "grow", "prune", "design", "sensitivity", "draw"),
        ("file", "truth"),
    ),
    "votes": ("file", "truth"),
    "fit": ("file", "test"),
    "predict": ("file", "model"),
}


def _check_paths(options: dict[str, Any], inputs: tuple[str, ...]) -> None:
    """Refuse, before any work, to write over an input or to write two things to one file."""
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


def _reworded(message: str, options: dict[str, Any]) -> str:
    """Put the command's options in place of the library's keywords, except in quoted text."""
    words = {f"{name}=": flag(name) for name in options} | {"nodes=": "--node"}
    words |= {name: flag(name) for name in options if "_" in name}
    if "ignore" in options:
        message = message.replace("leave the column out", "leave the column out with --ignore")
    quote_or_word = r"(?<!\w)'[^']*'|(?<!\S)\w+=?(?![^\s,;])"
    return re.sub(quote_or_word, lambda found: words.get(found[0], found[0]), message)


def _subcommand(name: str, inputs: tuple[str, ...]) -> click.Command:
    command = import_module(f"networks.cli.{name}").command

    def run(**options: Any) -> None:
        _check_paths(options, inputs)
        try:
            given = {key: value for key, value in options.items() if key not in loading}
            if loading:
                given["graph"] = network.load(**{key: options[key] for key in loading})
            command(**given)
        except ValueError as error:
            raise ValueError(_reworded(str(error), options)) from error

    # A parameter called `graph` stands for all the options that describe a network.
    own = dict(signature(command, eval_str=True, locals={"Graph": object}).parameters)
    described = signature(network.load, eval_str=True, locals={"Graph": object}).parameters
    loading = described if own.pop("graph", None) else {}
    parameters = {**loading, **own}
    options = {key.upper(): get_args(each.annotation)[1] for key, each in parameters.items()}
    arguments = [f"{key}: {option.help}" for key, option in options.items() if option.positional]
    return click.Command(
        name,
        callback=run,
        params=[*map(declared, parameters.values())],
        help="\n\n".join([command.__doc__, *arguments]),
        short_help=command.__doc__,
    )


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(130)


@click.group(
    cls=_Commands,
    commands=[_subcommand(*each) for each in COMMANDS.items()],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="channel-calculus", message="%(prog)s %(version)s")
def app() -> None:
    """Error, capacity and growth of networks of unreliable deciders."""
