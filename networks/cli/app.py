"""The subcommands. They import the library inside their functions, so help is quick."""

import re
from importlib import import_module
from itertools import combinations
from pathlib import Path
from typing import Any

import click

from networks.cli.options import call, declared, flag, parameters, source

COMMANDS = "reduce sweep simulate grow prune design sensitivity draw votes fit predict"


def _check_paths(options: dict[str, Any], inputs: set[str]) -> None:
    """Refuse, before any work, to write over an input or to write two things to one file."""
    paths = {
        name: Path(value)
        for name, value in options.items()
        if isinstance(value, Path) or (name in inputs and value and Path(value).is_file())
    }
    for (first, a), (second, b) in combinations(paths.items(), 2):
        same = a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()
        in_place = {first, second} == {"file", "save"} and "layers" in options
        if same and not in_place and not {first, second} <= inputs:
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


def _subcommand(name: str) -> click.Command:
    command = import_module(f"networks.cli.{name}").command
    own, summary = list(parameters(command)), command.__doc__
    # These name a file to read, and every other path names one to write.
    inputs = {each.name for each in own if source(each).positional} | {"truth", "test"}

    def run(**options: Any) -> None:
        _check_paths(options, inputs)
        try:
            call(command, options)
        except ValueError as error:
            raise ValueError(_reworded(str(error), options)) from error

    arguments = [f"{p.name.upper()}: {source(p).help}" for p in own if source(p).positional]
    params, text = [*map(declared, own)], "\n\n".join([summary, *arguments])
    return click.Command(name, callback=run, params=params, help=text, short_help=summary)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(130)


@click.group(
    cls=_Commands,
    commands=[*map(_subcommand, COMMANDS.split())],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="channel-calculus", message="%(prog)s %(version)s")
def app() -> None:
    """Error, capacity and growth of networks of unreliable deciders."""
