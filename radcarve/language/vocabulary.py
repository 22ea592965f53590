"""The vocabulary record, and the reader of its YAML files. docs/reference/vocabulary.md gives the format."""

import hashlib
import json
import re
from collections.abc import Container, Iterable, Sequence
from functools import cache, cached_property, reduce
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_serializer, model_validator

from radcarve.anatomy.regions import INDEX, SIDES, Side, check_region, ordered
from radcarve.errors import RadCarveError
from radcarve.language.lexicon import Abbreviations, Lexicon, Sense, spellings
from radcarve.util.files import read_mapping
from radcarve.util.record import Record, explain

_FORMAT = 2
_BUILT_IN = ("terms.yaml", "cues.yaml", "abbreviations.yaml", "headings.yaml")


def _check_phrase(phrase: str) -> str:
    spellings(phrase)
    return phrase


def both_sides(names: tuple[str, ...]) -> tuple[str, ...]:
    """A paired region named without its side stands for both."""
    regions: list[str] = []
    for name in names:
        pair = [f"{side} {' '.join(name.lower().split())}" for side in SIDES]
        regions += pair if INDEX.keys() >= set(pair) else [check_region(name)]
    return ordered(regions)


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _check_words(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return " ".join(text.split())


Words = Annotated[str, AfterValidator(_check_words)]
Phrases = Annotated[tuple[Annotated[str, AfterValidator(_check_phrase)], ...], BeforeValidator(_as_list)]
Regions = Annotated[tuple[str, ...], BeforeValidator(_as_list), AfterValidator(both_sides)]
Section = Literal[
    "findings", "remarks", "impression", "addendum", "history", "header", "comparison", "note", "signature"
]


class Anatomy(Record):
    """A part of the body, with the words that name it."""

    terms: Phrases
    regions: Regions
    """Empty for a part outside the chest."""
    side: Side | None = None
    """The side that the term implies when none is stated, as the lingula is on the left."""
    before: tuple[str, ...] = ()
    """When given, the term counts only before one of these parts: "upper" is a lung zone only before "lobe"."""
    denies: tuple[str, ...] = ()
    """The findings that are denied by calling this part normal."""
    without: dict[str, str] = Field(default_factory=dict)
    """For a finding in `denies`, a narrower term that does not deny it."""
    instead: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """A finding, and those that become it when they are said of this part: a mass of the breast is not the lung's."""


class Description(Record):
    """A finding said as a word about a part, in any order: "the heart is mildly enlarged"."""

    anatomy: tuple[str, ...]
    """The parts, or the findings, that the words can describe."""
    words: Phrases


class FindingEntry(Record):
    """The words for a finding, and where it lies."""

    terms: Phrases = ()
    described: tuple[Description, ...] = ()
    regions: Regions
    """Where it is taken to be when the sentence does not say."""
    lung: bool = False
    """A lung or pleural finding."""
    sided: bool = False
    """Commonly on one side."""
    has_variable_site: bool = Field(default=False, alias="roams")
    """It can be in any region, so the anatomy named with it replaces `regions`."""
    family: str | None = None
    """The finding under which a finding head calls this one."""
    synonyms: bool = False
    """All its terms mean the same, so that assembly may merge sentences that differ in them."""
    fallback: bool = False
    """Read only in a clause that states nothing more exact."""
    resolves: bool = False
    """It goes away, so an old or a removed one is not there now. An old fracture still is."""
    appearance: bool = False
    """It is only how something looks, so a term that it shares, such as "nodular opacity", names the other finding."""


class Meaning(Record):
    """One meaning of a short form that has several."""

    means: Words
    near: Phrases
    """It holds only where one of these stands within a few words."""


class Rewrite(Record):
    """A regular expression, matched ignoring case, and its replacement."""

    match: str
    write: str = ""

    @model_validator(mode="after")
    def _compiles(self) -> Self:
        try:
            re.compile(self.match).sub(self.write, "")
        except (re.error, IndexError) as error:
            raise ValueError(f"cannot rewrite {self.match!r} as {self.write!r}: {error}") from None
        return self

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.match, re.IGNORECASE)


class _Entries(Record):
    """Every entry of a vocabulary, built in or added."""

    anatomy: dict[str, Anatomy]
    findings: dict[str, FindingEntry]
    sides: dict[Literal["right", "left", "both"], Phrases]
    cues: dict[str, Phrases]
    abbreviations: dict[Words, Words] = Field(default_factory=dict)
    """Each short form, and the words that it stands for."""
    ambiguous: dict[Words, tuple[Meaning, ...]] = Field(default_factory=dict)
    """The short forms that are written out only where their neighbours settle them."""
    headings: dict[Section, Phrases] = Field(default_factory=dict)
    """The headings that open each kind of section."""
    redactions: tuple[Rewrite, ...] = ()
    """Mend a redaction whose context makes the word sure."""
    comparisons: tuple[Rewrite, ...] = ()
    """Further edits of the text that the generator learns. They change no label."""
    unseen: tuple[Rewrite, ...] = ()
    """A clause that matches is not about this image."""
    unsided: tuple[Rewrite, ...] = ()
    """Further edits that take the side out of a sentence."""


class Vocabulary(_Entries):
    """The built-in entries with a user's additions. Only the additions are stored, so our fixes reach every model."""

    @model_validator(mode="before")
    @classmethod
    def _over_built_in(cls, stored: Any) -> Any:
        if not isinstance(stored, dict):
            return stored
        added = {name: each for name, each in stored.items() if name != "schema_version"}
        version = stored.get("schema_version", 1)
        if version == 1:
            # It holds a copy of what was built in at the time.
            added = _additions(_Entries.model_validate(added), _retired())
        elif version != _FORMAT:
            raise ValueError(f"its schema_version is {version!r}, and this release reads up to {_FORMAT}")
        return _extend(_built_in(), added)

    @model_serializer
    def _stored(self) -> dict[str, Any]:
        return dict(json.loads(self._stored_json))

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        _require("cues", "cue", self.cues, _built_in()["cues"])
        for name, part in self.anatomy.items():
            named = (*part.denies, *part.without, *part.instead, *chain(*part.instead.values()))
            _require(f"anatomy.{name}", "finding", named, self.findings)
            _require(f"anatomy.{name}", "anatomy", part.before, self.anatomy)
        for name, finding in self.findings.items():
            if not finding.regions or not (finding.terms or finding.described):
                raise ValueError(f"findings.{name} needs regions, and terms or described")
            _require(f"findings.{name}", "finding", (finding.family or name,), self.findings)
            if self.family_of(self.family_of(name)) != self.family_of(name):
                raise ValueError(f"findings.{name}: its family {finding.family!r} is itself in another family")
            for description in finding.described:
                _require(f"findings.{name}", "anatomy", description.anatomy, {**self.anatomy, **self.findings})
        return self

    def is_among(self, finding: str, names: Container[str]) -> bool:
        """Whether the names hold the finding or its family."""
        return finding in names or self.family_of(finding) in names

    def family_of(self, finding: str) -> str:
        """The name under which a finding is called and assessed: its family's, or else its own."""
        known = self.findings.get(finding)
        return known.family if known and known.family else finding

    @cached_property
    def lexicon(self) -> Lexicon:
        """The lungs and their parts have the trait "lung part"."""
        entries = [
            (Sense("anatomy", name, traits=("lung part",) if "opacity" in part.denies else ()), part.terms)
            for name, part in self.anatomy.items()
        ]
        entries += [(Sense("side", side), phrases) for side, phrases in self.sides.items()]
        entries += [(Sense("cue", cue), phrases) for cue, phrases in self.cues.items()]
        for name, finding in self.findings.items():
            entries.append((self.finding_sense(name), finding.terms))
            entries += [(Sense("description", name, each.anatomy), each.words) for each in finding.described]
        ambiguous = {short: [(each.means, each.near) for each in own] for short, own in self.ambiguous.items()}
        return Lexicon(entries, Abbreviations(self.abbreviations, ambiguous), self.cues["misspelt"])

    @cached_property
    def heading_lexicon(self) -> Lexicon:
        """Its tokens have the kind of section that they open as their cue."""
        entries = [(Sense("cue", kind), phrases) for kind, phrases in self.headings.items()]
        return Lexicon(entries, Abbreviations({}, {}))

    def finding_sense(self, name: str) -> Sense:
        """A term is "named" if it is a finding by itself, as "effusion" is, and "lesion" and "enlarged" are not."""
        entry = self.findings[name]
        traits = {"named": not entry.fallback, "lung finding": entry.lung, "sided": entry.sided}
        traits |= {"roams": entry.has_variable_site, "appearance": entry.appearance}
        return Sense("finding", name, traits=tuple(trait for trait, holds in traits.items() if holds))

    @cached_property
    def _stored_json(self) -> str:
        added = _additions(_Entries.model_construct(**{name: getattr(self, name) for name in _Entries.model_fields}))
        return json.dumps({"schema_version": _FORMAT, **added}, sort_keys=True)

    # Each sentence's reading is cached under its vocabulary, so these two must not walk the fields.
    def __hash__(self) -> int:
        return hash(self._stored_json)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self._stored_json == other._stored_json


def _require(where: str, kind: str, names: Iterable[str], known: dict[str, Any]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"{where} names the unknown {kind} {name!r}; choose from {', '.join(known)}")


def load_vocabulary(*extra: Path) -> Vocabulary:
    """The built-in vocabulary, extended by each file in turn."""
    vocabulary = _default()
    for path in extra:
        added = read_mapping(Path(path), "vocabulary")
        if added.get("schema_version") == 1:
            del added["schema_version"]
        try:
            vocabulary = Vocabulary.model_validate(_extend(vocabulary.model_dump(), added))
        except ValidationError as error:
            raise RadCarveError(f"vocabulary {path}: {explain(error)}") from None
    return vocabulary


@cache
def _default() -> Vocabulary:
    return Vocabulary.model_validate({"schema_version": _FORMAT})


@cache
def _built_in() -> dict[str, Any]:
    merged = reduce(_extend, (read_mapping(Path(__file__).with_name(name)) for name in _BUILT_IN))
    return _Entries.model_validate(merged).model_dump(mode="json", by_alias=True)


def _retired() -> frozenset[str]:
    return frozenset(read_mapping(Path(__file__).with_name("retired.yaml"))["entries"].split())


def entry_digest(path: Sequence[str], entry: object) -> str:
    """The name by which retired.yaml knows one entry, such as a term of a finding."""
    return hashlib.sha256(json.dumps([path, entry], sort_keys=True).encode()).hexdigest()[:7]


def _additions(entries: _Entries, retired: frozenset[str] = frozenset()) -> Any:
    """The entries that are neither built in nor retired."""

    def added(own: Any, base: Any, path: tuple[str, ...]) -> Any:
        if isinstance(own, dict):
            found = {key: added(each, (base or {}).get(key), (*path, key)) for key, each in own.items()}
            return {key: each for key, each in found.items() if each is not None} or None
        if isinstance(own, list) and own:
            new = [each for each in own if each not in (base or ())]
            return [each for each in new if entry_digest(path, each) not in retired] or None
        return None if own == base or (base and own == []) or entry_digest(path, own) in retired else own

    return added(entries.model_dump(mode="json", by_alias=True), _built_in(), ()) or {}


def _extend(base: Any, extra: Any) -> Any:
    """Mappings merge by name and lists add up, the new entries first."""
    if isinstance(base, dict) and isinstance(extra, dict):
        merged = dict(base)
        for key, value in extra.items():
            name = " ".join(str(key).lower().split())
            merged[name] = _extend(merged.get(name), value)
        return merged
    if isinstance(base, list) and isinstance(extra, list | str):
        return _as_list(extra) + base
    return base if extra is None else extra
