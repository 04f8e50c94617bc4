"""A subcommand's signature as its options.

A parameter is `Annotated[type, Option(...)]` for one option. It can also stand for a group of
options, which several subcommands share: it is then a `NamedTuple` of options, or
`Annotated[type, function]`, where the function takes the options and makes the value.
"""

from collections.abc import Callable, Iterator, Mapping
from inspect import Parameter, signature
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


def parameters(function: Callable[..., object]) -> Iterator[Parameter]:
    """Yield a parameter for each option of a function, with those of its groups in their place."""
    for each in signature(function).parameters.values():
        yield from [each] if isinstance(source(each), Option) else parameters(source(each))


def call(function: Callable[..., object], given: Mapping[str, object]) -> object:
    """Call a function with its share of the given options, making each group first."""
    arguments = {
        name: given[name] if isinstance(source(each), Option) else call(source(each), given)
        for name, each in signature(function).parameters.items()
    }
    return function(**arguments)


def source(parameter: Parameter) -> Any:
    """Return a parameter's `Option`, or the class or function that makes its group."""
    return (get_args(parameter.annotation) or [parameter.annotation])[-1]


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
