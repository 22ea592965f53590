"""The vocabulary record, and the reader of its YAML files. docs/vocabulary.md gives the format."""

import hashlib
import json
import re
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from radcarve.anatomy.regions import INDEX, SIDES, Side, check_region, ordered
from radcarve.errors import RadCarveError
from radcarve.language.abbreviations import Abbreviations
from radcarve.language.files import read_mapping
from radcarve.language.lexicon import Lexicon, Sense, Token
from radcarve.language.phrases import spellings
from radcarve.util.record import Record, explain

_BUILT_IN = ("terms.yaml", "cues.yaml", "abbreviations.yaml", "headings.yaml", "rewrites.yaml")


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
Cue = Literal[
    "negation",
    "negation_after",
    "not",
    "uncertainty",
    "normality",
    "anything",
    "exception",
    "severity",
    "affirmation",
    "subject",
    "verb",
    "preposition",
    "nearby",
    "comma",
    "and",
    "or",
    "with",
    "explanation",
    "stop",
    "filler",
    "neutral",
    "answer_no",
    "answer_yes",
    "unanswered",
    "separator",
    "ending",
    "exclusion",
    "unfulfilled",
    "change",
    "definite",
    "former",
    "alternative",
    "question",
    "history",
    "request",
    "clinical",
    "technique",
    "modifier",
    "pointer",
    "correction",
    "replacement",
]
Section = Literal["findings", "remarks", "impression", "addendum", "history", "header", "note", "signature"]


class Anatomy(Record):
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


class Description(Record):
    """A finding said as a word about a part, in any order: "the heart is mildly enlarged"."""

    anatomy: tuple[str, ...]
    words: Phrases


class Finding(Record):
    model_config = ConfigDict(serialize_by_alias=True)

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


class Vocabulary(Record):
    schema_version: Literal[1] = 1
    anatomy: dict[str, Anatomy]
    findings: dict[str, Finding]
    sides: dict[Literal["right", "left", "both"], Phrases]
    cues: dict[Cue, Phrases]
    redactions: tuple[Rewrite, ...]
    """Mend a redaction whose context makes the word sure."""
    comparisons: tuple[Rewrite, ...]
    """Strip comparisons and other views, leaving "§" in a clause that must go unless it still states something."""
    unseen: tuple[Rewrite, ...]
    """What one frontal image cannot show. A clause that still matches after the rewrites goes."""
    unsided: tuple[Rewrite, ...]
    """Take the side out of a sentence."""
    abbreviations: dict[Words, Words] = Field(default_factory=dict)
    """Each short form, and the words that it stands for."""
    headings: dict[Section, Phrases] = Field(default_factory=dict)
    """The headings that open each kind of section."""

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        for name, part in self.anatomy.items():
            _require(f"anatomy.{name}", "finding", (*part.denies, *part.without), self.findings)
            _require(f"anatomy.{name}", "anatomy", part.before, self.anatomy)
        for name, finding in self.findings.items():
            if not finding.regions or not (finding.terms or finding.described):
                raise ValueError(f"findings.{name} needs regions, and terms or described")
            _require(f"findings.{name}", "finding", (finding.family or name,), self.findings)
            if self.family_of(self.family_of(name)) != self.family_of(name):
                raise ValueError(f"findings.{name}: its family {finding.family!r} is itself in another family")
            for description in finding.described:
                _require(f"findings.{name}", "anatomy", description.anatomy, self.anatomy)
        _require("the vocabulary", "anatomy", ("chest",), self.anatomy)
        return self

    def family_of(self, finding: str) -> str:
        """The name under which a finding is called and assessed: its family's, or else its own."""
        known = self.findings.get(finding)
        return known.family if known and known.family else finding

    @cached_property
    def lexicon(self) -> Lexicon:
        entries = [(Sense("anatomy", name), part.terms) for name, part in self.anatomy.items()]
        entries += [(Sense("side", side), phrases) for side, phrases in self.sides.items()]
        entries += [(Sense("cue", cue), phrases) for cue, phrases in self.cues.items()]
        for name, finding in self.findings.items():
            entries.append((Sense("finding", name), finding.terms))
            entries += [(Sense("description", name, each.anatomy), each.words) for each in finding.described]
        return Lexicon(entries, Abbreviations(self.abbreviations))

    @cached_property
    def heading_lexicon(self) -> Lexicon:
        """Its tokens have the kind of section that they open as their cue."""
        return Lexicon(((Sense("cue", kind), phrases) for kind, phrases in self.headings.items()), Abbreviations({}))

    def names_finding(self, token: Token) -> bool:
        """Whether a token names a finding by itself, as "effusion" does, and "lesion" and "enlarged" do not."""
        return token.has("finding") and any(not self.findings[name].fallback for name in token.names("finding"))

    @cached_property
    def _digest(self) -> bytes:
        return hashlib.sha256(json.dumps(self.model_dump(), sort_keys=True).encode()).digest()

    # Each sentence's reading is cached under its vocabulary, so these two must not walk the fields.
    def __hash__(self) -> int:
        return hash(self._digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self._digest == other._digest


def _require(where: str, kind: str, names: tuple[str, ...], known: dict[str, Any]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"{where} names the unknown {kind} {name!r}; choose from {', '.join(known)}")


def load_vocabulary(*extra: Path) -> Vocabulary:
    """The built-in vocabulary, extended by each file in turn."""
    merged, vocabulary = _built_in()
    for path in extra:
        merged = _extend(merged, read_mapping(Path(path)))
        try:
            vocabulary = Vocabulary.model_validate(merged)
        except ValidationError as error:
            raise RadCarveError(f"vocabulary {path}: {explain(error)}") from None
    return vocabulary


@cache
def _built_in() -> tuple[dict[str, Any], Vocabulary]:
    merged: dict[str, Any] = {}
    for name in _BUILT_IN:
        merged = _extend(merged, read_mapping(Path(__file__).with_name(name)))
    return merged, Vocabulary.model_validate(merged)


def _extend(base: Any, extra: Any) -> Any:
    """Mappings merge by name and lists add up, the new entries first so that a user's rewrite precedes ours."""
    if isinstance(base, dict) and isinstance(extra, dict):
        merged = dict(base)
        for key, value in extra.items():
            name = " ".join(str(key).lower().split())
            merged[name] = _extend(merged.get(name), value)
        return merged
    if isinstance(base, list) and isinstance(extra, list | str):
        return _as_list(extra) + base
    return base if extra is None else extra
