"""Write `reference.md` from the docstrings: `python docs/reference.py`."""

import inspect
import re
from importlib import import_module
from pathlib import Path

MODULES = (
    *("channels", "channels.decisions", "channels.order", "channels.precise"),
    *("networks", "networks.plots", "networks.estimator", "networks.learning"),
    *("networks.memory", "networks.logic", "networks.perceptrons"),
)


def public(module_name):
    """A module's public functions and classes, by name."""
    module = import_module(module_name)
    own = [n for n, v in vars(module).items() if getattr(v, "__module__", "") == module_name]
    things = {name: getattr(module, name) for name in getattr(module, "__all__", own)}
    return {name: thing for name, thing in things.items() if name[0] != "_" and callable(thing)}


def summary(thing):
    text = " ".join((inspect.getdoc(thing) or "").split("\n\n")[0].split())
    return text.replace("|", r"\|")


def call(name, thing):
    """The signature without annotations, and with only those defaults that read well."""
    if inspect.isclass(thing) and issubclass(thing, BaseException | dict):
        return name
    parameters = [
        p.replace(annotation=p.empty) for p in inspect.signature(thing).parameters.values()
    ]
    text = str(inspect.Signature([p for p in parameters if p.name != "self"]))
    return name + re.sub(r"=(<.*?>|\w+\(.*?\))", "=...", text)


def rows(name, thing):
    yield f"| `{call(name, thing)}` | {summary(thing)} |"
    if inspect.isclass(thing):
        members = [
            member if isinstance(value, property) or not callable(value) else f"{member}()"
            for member, value in vars(thing).items()
            if not member.startswith(("_", "set_"))  # scikit-learn adds setters of its own.
            and hasattr(value, "__get__")
            and (isinstance(value, property) or not inspect.isdatadescriptor(value))
        ]
        if members:
            yield f"| | {', '.join(f'`.{member}`' for member in members)} |"


def page():
    lines = [
        "# API reference\n",
        "Made from the docstrings by `python docs/reference.py`. `help(name)` shows each in full,",
        "with its parameters and an example.",
    ]
    for module in map(import_module, MODULES):
        lines += [
            f"\n## `{module.__name__}`\n",
            summary(module),
            "\n| Name | What it is |\n| --- | --- |",
        ]
        for name, thing in public(module.__name__).items():
            lines += rows(name, thing)
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page(), "utf-8")
