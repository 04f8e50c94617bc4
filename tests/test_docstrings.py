"""Every public function and class documents its parameters, result, errors and an example."""

import ast
import inspect
import runpy
import textwrap
from pathlib import Path
from typing import Protocol

import pytest

numpydoc = pytest.importorskip("numpydoc.validate")

REFERENCE = runpy.run_path(str(Path(__file__).parents[1] / "docs/reference.py"))
PUBLIC = {
    f"{module}.{name}": thing
    for module in REFERENCE["MODULES"]
    for name, thing in REFERENCE["public"](module).items()
}
# No docstring, a missing parameter, an unknown parameter, no Returns, and no Examples.
CHECKS = {"GL08", "PR01", "PR02", "RT01", "EX01"}


def raises(thing):
    """Whether a function's own body, or a class's constructor, has a `raise` statement."""
    definition = ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]
    bodies = [definition]
    if inspect.isclass(thing):
        constructors = "__new__", "__init__", "__post_init__"
        bodies = [node for node in definition.body if getattr(node, "name", "") in constructors]
    return any(isinstance(node, ast.Raise) for body in bodies for node in ast.walk(body))


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_docstring_is_complete(name):
    # A protocol is never constructed, so the parameters that Python gives it mean nothing.
    checks = CHECKS - {"PR01"} if Protocol in getattr(PUBLIC[name], "__bases__", ()) else CHECKS
    faults = [text for code, text in numpydoc.validate(name)["errors"] if code in checks]
    if raises(PUBLIC[name]) and "\nRaises\n---" not in inspect.getdoc(PUBLIC[name]):
        faults.append("No Raises section found")
    assert faults == []
