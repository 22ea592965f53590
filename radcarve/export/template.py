"""The Jinja template of a draft's text: checking a site's, and rendering it.

Jinja's sandbox keeps a template from Python's objects, but not from looping for ever or filling the memory. So a site's
template is compiled and run in a child process, which has limits on both.
"""

import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from types import SimpleNamespace
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, nodes
from jinja2.runtime import LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment

from radcarve.errors import RadCarveError
from radcarve.util.child import Child, ChildLost, serve

_CPU_SECONDS, _SECONDS, _MEMORY, _CHARACTERS = 1, 60, 2**30, 20_000

_SENTENCE = SimpleNamespace(
    text="Left pneumothorax.", part="pleura", regions=["left lung"], findings=["pneumothorax"], abnormal=True
)
_PARTS = dict.fromkeys(("lungs", "pleura", "heart", "mediastinum", "bones", "abdomen", "devices", "other"), "")
SAMPLE: dict[str, Any] = {
    "image": "One PA image; no lateral or prior.",
    "view": "PA",
    "sections": [SimpleNamespace(part="pleura", heading="Pleura", text=_SENTENCE.text, sentences=[_SENTENCE])],
    "parts": SimpleNamespace(**_PARTS | {"pleura": _SENTENCE.text}),
    "sentences": [_SENTENCE],
    "findings": [
        SimpleNamespace(name="pneumothorax", possible=False, side="left", probability=0.9, regions=["left lung"])
    ],
    "ratio": 0.48,
    "impression": _SENTENCE.text,
    "not_ruled_out": "edema, and anything not named above.",
    "not_assessed": ["edema"],
    "review_regions": ["right lung"],
    "priority": ["pneumothorax"],
    "model": "radcarve-starter 2",
}
"""A draft in which every variable has a value. It gives the check the names and types."""
_EMPTY: dict[str, Any] = (
    SAMPLE
    | {name: [] for name, value in SAMPLE.items() if isinstance(value, list)}
    | {"view": None, "ratio": None, "parts": SimpleNamespace(**_PARTS)}
)
_ENVIRONMENT = ImmutableSandboxedEnvironment(
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: "" if value is None else value,
)
_child = Child("radcarve.export.template")


class TemplateFailed(RadCarveError):
    """A site's template is broken, or broke on one draft."""


def check_template(source: str, name: str) -> None:
    """Raises RadCarveError, which names the file and the line, if the template cannot be relied on."""
    try:
        _ask(source, None)
    except TemplateFailed as failure:
        raise RadCarveError(f"{name}, {failure}") from None


def render(source: str | None, variables: dict[str, Any]) -> str:
    """The text of a site's template, or of the default for None. Raises TemplateFailed."""
    return _default().render(variables) if source is None else _ask(source, variables)


@cache
def _default() -> Template:
    return _ENVIRONMENT.from_string((files("radcarve.export") / "draft.txt.j2").read_text(encoding="utf-8"))


def _ask(source: str, variables: dict[str, Any] | None) -> str:
    try:
        return str(_child.ask(source, variables, seconds=_SECONDS))
    except (ChildLost, OSError) as error:
        raise TemplateFailed(f"line 1 or later: {error}") from None
    except RadCarveError as error:
        raise TemplateFailed(str(error)) from None


def _answer(source: str, variables: dict[str, Any] | None) -> str:
    """In the child: the text, or without variables only the check."""
    if variables is not None:
        return _run(source, variables)
    with _blaming_a_line():
        _check(_ENVIRONMENT.parse(source), dict(SAMPLE) | dict.fromkeys(_ENVIRONMENT.globals))
    _run(source, SAMPLE)
    return _run(source, _EMPTY, " (on a draft with no sentence, finding, view or ratio)", may_be_blank=True)


def _run(source: str, variables: dict[str, Any], when: str = "", may_be_blank: bool = False) -> str:
    with _blaming_a_line(when):
        text, pieces = "", _compiled(source).generate(variables)
        for piece in pieces:
            if len(text := text + piece) > _CHARACTERS:
                pieces.throw(ValueError(f"the text is longer than {_CHARACTERS:,} characters"))  # type: ignore[attr-defined]
        if not (text.strip() or may_be_blank):
            raise ValueError("the template gives no text")
        return text


@cache
def _compiled(source: str) -> Template:
    # Without the optimiser, which would work out a constant such as 9**9**9 where no line could be blamed.
    return _ENVIRONMENT.overlay(optimized=False).from_string(source)


@contextmanager
def _blaming_a_line(when: str = "") -> Iterator[None]:
    """Limits the processor time, and turns any error into a RadCarveError that names the template's line."""
    try:
        _set_alarm(_CPU_SECONDS)
        yield
    except TemplateSyntaxError as error:
        raise RadCarveError(f"line {error.lineno}: {error.message}") from None
    except Exception as error:
        lines = [each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == "<template>"]
        raise RadCarveError(f"line {lines[-1] if lines else 1}: {str(error) or 'out of memory'}{when}") from None
    finally:
        _set_alarm(0)


def _set_alarm(seconds: float) -> None:
    if sys.platform != "win32":
        # It repeats, since Jinja swallows an error in an expression that it tries to work out while compiling.
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds, seconds)


def _out_of_time(*_: object) -> None:
    raise TimeoutError(f"the template runs for more than {_CPU_SECONDS} s")


def _check(node: nodes.Node, scope: dict[str, Any]) -> Any:
    """Refuse an unknown name in any branch. Returns a sample of the node's value, or None where that is not known."""
    match node:
        case nodes.Extends() | nodes.Include() | nodes.Import() | nodes.FromImport():
            raise TemplateSyntaxError("a template cannot read another file", node.lineno)
        case nodes.Name(name=name, ctx="load"):
            _require(name, scope, "variable", node)
            return scope[name]
        case nodes.Name(name=name):
            scope[name] = None
        case nodes.Getattr(node=owner, attr=name) | nodes.Getitem(node=owner, arg=nodes.Const(value=str(name))):
            return _attribute(_check(owner, scope), name, node)
        case nodes.Getitem(node=owner, arg=nodes.Const()):
            return _item(_check(owner, scope))
        case nodes.Assign(target=nodes.Name(name=name), node=value):
            scope[name] = _check(value, scope)
        case nodes.For():
            item, inner = _item(_check(node.iter, scope)), scope | {"loop": LoopContext((), StrictUndefined)}
            _check(node.target, inner)
            if isinstance(node.target, nodes.Name):
                inner[node.target.name] = item
            for child in node.iter_child_nodes(exclude=("target", "iter")):
                _check(child, inner)
        case nodes.Filter() | nodes.Test():
            return _check_filter(node, scope)
        case _:
            if isinstance(node, nodes.Macro):
                scope[node.name] = None
                scope = scope | dict.fromkeys(("caller", "varargs", "kwargs"))
            for child in node.iter_child_nodes():
                _check(child, scope)
    return None


def _check_filter(node: nodes.Filter | nodes.Test, scope: dict[str, Any]) -> Any:
    kind, known = ("filter", _ENVIRONMENT.filters) if isinstance(node, nodes.Filter) else ("test", _ENVIRONMENT.tests)
    _require(node.name, known, kind, node)
    value = node.node and _check(node.node, scope)
    for argument in node.iter_child_nodes(exclude=("node",)):
        _check(argument, scope)
    named = [each.value for each in node.kwargs if each.key == "attribute"]
    named += node.args[:1] if node.name in ("attr", "selectattr", "rejectattr", "groupby") else []
    for name in named:
        if isinstance(name, nodes.Const) and isinstance(name.value, str):
            _attribute(value if node.name == "attr" else _item(value), name.value.partition(".")[0], node)
    if node.name in ("first", "last"):
        return _item(value)
    return value if node.name in ("selectattr", "rejectattr", "select", "reject", "sort", "reverse", "list") else None


def _item(sequence: Any) -> Any:
    return sequence[0] if isinstance(sequence, list) else None


def _attribute(owner: Any, name: str, node: nodes.Node) -> Any:
    if name.startswith("_") or (isinstance(owner, list) and name in dir(list) and name not in ("count", "index")):
        raise TemplateSyntaxError(f"the sandbox does not allow {name!r}", node.lineno)
    if owner is not None:
        _require(name, [each for each in dir(owner) if not each.startswith("_")], "attribute", node)
    return vars(owner)[name] if isinstance(owner, SimpleNamespace) else None


def _require(name: str, known: Any, kind: str, node: nodes.Node) -> None:
    if name not in known:
        close = get_close_matches(name, list(known), n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"the {kind}s are {', '.join(sorted(known))}"
        raise TemplateSyntaxError(f"unknown {kind} {name!r}; {hint}", node.lineno)


if __name__ == "__main__":
    if sys.platform != "win32":
        import resource

        signal.signal(signal.SIGVTALRM, _out_of_time)
        with suppress(OSError, ValueError):  # macOS does not limit the address space.
            resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    serve(_answer)
