"""Reading a YAML file as an editor may have saved it."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from radcarve.errors import RadCarveError
from radcarve.util.files import read_text


class _Loader(yaml.CSafeLoader):
    """Reads every scalar as text, since YAML would turn the cue "no" into False, and refuses a repeated key."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_mapping(path: Path, what: str = "vocabulary") -> dict[str, Any]:
    """Every scalar comes as text, for the record that validates it to convert. `what` names the file in errors."""
    text = read_text(path).replace("\N{NO-BREAK SPACE}", " ")
    try:
        # Beside spaces, a tab's depth is a guess, so it is left for the parser to refuse with its line number.
        content = yaml.load(text if re.search(r"^ +\S", text, re.MULTILINE) else text.expandtabs(2), _Loader)
    except yaml.YAMLError as error:
        raise RadCarveError(f"{what} {path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise RadCarveError(f"{what} {path} must be a mapping, with lines of the form 'name: value'")
    if content.get("schema_version") == "1":
        content["schema_version"] = 1
    return content
