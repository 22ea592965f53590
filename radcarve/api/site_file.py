"""Reading a site file, and checking it against the model that will draft under it."""

import re
from collections.abc import Collection
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from radcarve.errors import RadCarveError
from radcarve.export.template import check_template
from radcarve.language.table_words import resolve_name, spaced
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.site import Site
from radcarve.util.files import read_mapping, read_text


def read_site(path: Path, vocabulary: Vocabulary, scored: Collection[str] | None, outside: bool = True) -> Site:
    """The file's settings, with its template's text, and with each finding under the model's name for it.

    `scored` are the findings that the model's finding head may state. A model without a head, for which it is None,
    may state any of its vocabulary's. `outside` is false when the findings are the model's own.

    Raises:
        RadCarveError: It names the file and the line of the first fault.
    """
    return _SiteFile(path, vocabulary, scored).read(outside)


class _SiteFile:
    def __init__(self, path: Path, vocabulary: Vocabulary, scored: Collection[str] | None) -> None:
        self._path, self._vocabulary, self._scored = path, vocabulary, scored
        self._text = read_text(path)

    def read(self, outside: bool) -> Site:
        has_settings = re.search(r"^\s*(?!---)[^#\s]", self._text, re.MULTILINE)
        content = read_mapping(self._path, "the site file") if has_settings else {}
        for key in content.keys() - Site.model_fields.keys():
            raise self._fault(f"{key!r} is not a setting; {_choices(str(key), Site.model_fields)}", key)
        given = {key: value for key, value in content.items() if value is not None}
        never, priority = (self._findings(key, _listed(given.get(key, []))) for key in ("never_state", "priority"))
        if given.get("thresholds") and self._scored is None:
            problem = "this model has no finding head, so it has no probabilities to set thresholds for"
            raise self._fault(problem, "thresholds")
        if given.get("deny_below") and not outside:
            raise self._fault("deny_below is for another model's findings, and none are given", "deny_below")
        given |= {key: self._probabilities(key, given.get(key, {}), never) for key in ("thresholds", "deny_below")}
        self._check_not_among(never, "priority", priority)
        given |= {"never_state": sorted(never), "priority": sorted(priority)}
        if "template" in given:
            given["template"] = self._template(given["template"])
        if "boxes" in given:
            given["boxes"] = str(given["boxes"]).strip().lower()
        try:
            return Site.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            raise self._fault(f"{first['loc'][0]}: {first['msg']}", first["loc"][0]) from None

    def _findings(self, key: str, names: list[Any]) -> dict[str, str]:
        """From the model's name for each finding to the way that the file writes it."""
        known = list(self._vocabulary.findings if self._scored is None else self._scored)
        found: dict[str, str] = {}
        for written in names:
            if not isinstance(written, str):
                raise self._fault(f"{key} takes the names of findings, such as pneumothorax", key)
            named = resolve_name(written, self._vocabulary)
            if named is None:
                raise self._fault(f"{written!r} is not the name of a finding; {_choices(written, known)}", key, written)
            if (name := named.finding) in known and _is_narrowed(written, self._vocabulary):
                raise self._fault(f"a setting holds for all of {name!r}, so write that for {written!r}", key, written)
            if name not in known:
                # Taking it for its family would quietly apply the setting to other findings too.
                family = self._vocabulary.family_of(name)
                hint = f"it states only the wider {family!r}" if family in known else f"it states {', '.join(known)}"
                raise self._fault(f"this model cannot state {written!r}; {hint}", key, written)
            if found.setdefault(name, written) != written:
                raise self._fault(f"{written!r} and {found[name]!r} are one finding, {name!r}", key, written)
        return found

    def _check_not_among(self, never: Collection[str], key: str, names: dict[str, str]) -> None:
        for name, written in names.items():
            if self._vocabulary.is_among(name, never):
                raise self._fault(f"{written!r} is under both {key} and never_state", key, written)

    def _probabilities(self, key: str, values: object, never: Collection[str]) -> dict[str, float]:
        if not isinstance(values, dict):
            raise self._fault(f"{key} takes lines such as 'pneumothorax: 0.1'", key)
        self._check_not_among(never, key, named := self._findings(key, list(values)))
        return {name: self._probability(key, written, values[written]) for name, written in named.items()}

    def _probability(self, key: str, written: str, value: object) -> float:
        with suppress(ValueError):
            if 0 < (number := float(str(value))) <= 1:
                return number
        problem = f"the threshold of {written!r} is {value or ''!r}; write a number above 0 and up to 1, such as 0.1"
        raise self._fault(problem, key, written)

    def _template(self, name: object) -> str:
        if not isinstance(name, str) or re.search(r"[\n{]", name):
            raise self._fault("template takes the path of a file that holds the template", "template")
        path = self._path.parent / Path(name).expanduser()
        try:
            source = read_text(path).replace("\r\n", "\n").replace("\r", "\n")
        except RadCarveError as error:
            raise self._fault(str(error), "template") from None
        check_template(source, str(path))
        return source

    def _fault(self, problem: str, *keys: object) -> RadCarveError:
        """Names the line of the entry that these keys lead to."""
        node, line = yaml.compose(self._text.replace("\N{NO-BREAK SPACE}", " ").expandtabs(2), yaml.SafeLoader), 0
        for key in keys:
            entries = node.value if isinstance(node, yaml.CollectionNode) else ()
            for name, value in (entry if isinstance(entry, tuple) else (entry, entry) for entry in entries):
                if name.value == key:
                    node, line = value, name.start_mark.line
                    break
        return RadCarveError(f"{self._path}, line {line + 1}: {problem}")


def _is_narrowed(written: str, vocabulary: Vocabulary) -> bool:
    """Whether a name has a side or a place in it, as "left pneumothorax" and "rib fracture" do."""
    tokens = vocabulary.lexicon.tokens(spaced(written))
    if spaced(written) in vocabulary.findings or any(token.has("description") for token in tokens):
        return any(token.has("side") for token in tokens)
    places = {
        name for token in tokens if not token.has("finding") for name in token.names("anatomy") + token.names("side")
    }
    return not places <= {"lung", "pleura"}


def _listed(value: Any) -> list[Any]:
    """A list, which may also be written without its brackets."""
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return [each for each in value if each is not None] if isinstance(value, list) else [value]


def _choices(written: str, names: Collection[str]) -> str:
    close = get_close_matches(written.lower(), list(names), 1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(names)}"
