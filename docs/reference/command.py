"""Writes command.md from the command's parser. Run `python docs/reference/command.py`."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from radcarve.cli import build_parser

PAGE = Path(__file__).with_suffix(".md")
INTRODUCTION = """\
# The command

`radcarve COMMAND --help` prints the same facts. A command that cannot start, because of wrong usage or a file that it
cannot use, names the cause and exits with 2. `python docs/reference/command.py` writes this page from the code.
"""


def page() -> str:
    """The whole page, in Markdown: a section for each command."""
    (commands,) = (action for action in build_parser()._actions if isinstance(action, argparse._SubParsersAction))
    return "\n".join([INTRODUCTION, *(part for parser in commands.choices.values() for part in _section(parser))])


def _section(parser: argparse.ArgumentParser) -> Iterator[str]:
    yield f"## {parser.prog}\n"
    yield f"{parser.description}\n"
    for title, actions in _groups(parser).items():
        rows = [f"| `{_spelling(action)}` | {_meaning(action)} |\n" for action in actions]
        if rows:
            yield "".join([f"| {title} | meaning |\n|---|---|\n", *rows])
    if parser.epilog:
        yield f"```text\n{parser.epilog.rstrip()}\n```\n" if "\n" in parser.epilog else f"{parser.epilog}\n"


def _groups(parser: argparse.ArgumentParser) -> dict[str | None, list[argparse.Action]]:
    """A command's arguments, and then each group of options that has a title of its own."""
    positional, optional, *titled = parser._action_groups
    plain = [action for action in optional._group_actions if action.dest != "help"]
    return {"argument": [*positional._group_actions, *plain]} | {group.title: group._group_actions for group in titled}


def _spelling(action: argparse.Action) -> str:
    value = action.metavar or ("\\|".join(action.choices) if action.choices else action.dest.upper())
    if isinstance(value, tuple):
        return f"{action.option_strings[0]} {value[0]} [{value[1]}...]"
    shapes = {0: "", "?": f"[{value}]", "*": f"[{value}...]", "+": f"{value}..."}
    return f"{', '.join(action.option_strings)} {shapes.get(action.nargs, value)}".strip()


def _meaning(action: argparse.Action) -> str:
    text = (action.help or "") % vars(action)
    return f"{text} (required)" if action.option_strings and action.required else text


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
