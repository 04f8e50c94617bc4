"""A subcommand's signature as its options: each parameter is `Annotated[type, Option(...)]`."""

from collections.abc import Callable
from inspect import Parameter
from types import UnionType
from typing import Any, NamedTuple, get_args, get_origin

import click


class Option(NamedTuple):
    """How a parameter is given. A `bool` is a flag, and a tuple may be repeated."""

    help: str
    metavar: str | None = None
    names: tuple[str, ...] = ()
    least: int | None = None
    callback: Callable[[Any, Any, Any], Any] | None = None
    positional: bool = False


class _AtLeast(click.IntRange):
    name = "integer"


def declared(parameter: Parameter) -> click.Parameter:
    """Return the option or argument that an annotated parameter describes."""
    kind, option = get_args(parameter.annotation)
    settings: dict[str, Any] = {"multiple": True} if get_origin(kind) is tuple else {}
    kind = get_args(kind)[0] if settings or isinstance(kind, UnionType) else kind
    settings["type"] = kind if option.least is None else _AtLeast(option.least)
    required = parameter.default is parameter.empty
    settings |= {"required": required} | ({} if required else {"default": parameter.default})
    if option.positional:
        return click.Argument([parameter.name], **settings)
    names = [*(option.names or [flag(parameter.name)]), parameter.name]
    settings |= {"help": option.help, "metavar": option.metavar, "callback": option.callback}
    return click.Option(names, is_flag=kind is bool or None, show_default=True, **settings)


def flag(name: str) -> str:
    """Return the option that stands for a parameter."""
    return "--" + name.replace("_", "-")
