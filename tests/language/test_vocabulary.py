import json
from pathlib import Path

import pytest

import radcarve
from radcarve.anatomy.pruning import prune
from radcarve.errors import RadCarveError
from radcarve.language.documents.sections import split_report
from radcarve.language.editing import clean
from radcarve.language.vocabulary import Vocabulary, entry_digest, load_vocabulary
from tests.language.helper import VOCABULARY, said

EXTRA = """\
schema_version: 1
findings:
  pleural effusion:
    terms: [épanchement]
  azygos lobe:
    terms: [azygos (lobe|fissure)]
    regions: [right upper lung zone]
    lung: true
cues:
  negation: [no, nil]
redactions:
  - {match: 'lymph XXXX', write: lymph glands}
"""


def written(tmp_path, data):
    path = tmp_path / "extra.yaml"
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


@pytest.mark.parametrize(
    "data",
    [
        EXTRA,
        EXTRA.replace("\n", "\r\n").encode("utf-8-sig"),
        EXTRA.encode("utf-16"),
        EXTRA.encode("cp1252"),
        EXTRA.replace("  ", "\t"),
        EXTRA.replace("[épanchement]", "épanchement"),
        EXTRA.replace("pleural effusion", "Pleural  Effusion"),
        EXTRA.replace("é", "e\N{COMBINING ACUTE ACCENT}"),
    ],
)
def test_a_users_file_adds_to_the_built_in_words(tmp_path, data):
    vocabulary = load_vocabulary(written(tmp_path, data))
    assert said("Left épanchement, nil pneumothorax.", vocabulary) == {"+left pleural effusion", "-pneumothorax"}
    assert said("No effusion.", vocabulary) == {"-pleural effusion"}
    assert said("Azygos fissure.", vocabulary) == {"+azygos lobe"}
    assert clean("Calcified lymph XXXX.", vocabulary) == "Calcified lymph glands."


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("schema_version: 3", "schema_version"),
        ("finding: {}", "finding: Extra inputs"),
        ("findings: {x: {terms: [x], regions: [left lug]}}", "did you mean 'left lung'"),
        ("findings: {x: {terms: [x]}}", "findings.x.regions"),
        ("findings: {x: {terms: [x], regions: [lung], family: y}}", "unknown finding 'y'"),
        ("findings: {x: {terms: [x], regions: [lung], family: atelectasis}}", "itself in another family"),
        ("findings: {mass: {terms: ['tumou?r']}}", "stray '\\?'"),
        ("findings:\n  mass: {terms: [a]}\n  mass: {terms: [b]}", "given twice.*line 3"),
        ("comparisons: [{match: '('}]", "cannot rewrite"),
        ("cues:\n  negation:\n\t- nil", "cannot start any token.*line 3"),
        ("findings: [", "not valid YAML"),
        ("findings: !!python/name:os.getcwd", "not valid YAML"),
        ("", "must be a mapping"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, text, cause):
    with pytest.raises(RadCarveError, match=rf"extra\.yaml.*{cause}"):
        load_vocabulary(written(tmp_path, text))


def test_a_users_file_adds_short_forms_and_headings(tmp_path):
    text = "abbreviations: {PE: pleural effusion}\nheadings: {history: [anamnesis], findings: [befund]}"
    vocabulary = load_vocabulary(written(tmp_path, text))
    placed = split_report("Anamnesis: Pneumonia. Befund: L PE.", vocabulary)
    assert [(each.section, said(each.text, vocabulary)) for each in placed] == [
        ("history", {"+consolidation"}),
        ("findings", {"+left pleural effusion"}),
    ]


def test_a_users_term_still_counts_where_it_is_now_a_short_form(tmp_path):
    vocabulary = load_vocabulary(written(tmp_path, "findings: {ground glass: {terms: [ggo], regions: [lung]}}"))
    assert said(clean("GGO.", vocabulary), vocabulary) == {"+ground glass"}


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(RadCarveError, match=r"absent\.yaml: No such file"):
        load_vocabulary(tmp_path / "absent.yaml")


def test_it_opens_as_it_was_stored_even_after_use():
    assert clean("Stable edema.", VOCABULARY) == "Edema."
    stored = Vocabulary.model_validate_json(VOCABULARY.model_dump_json())
    assert stored == VOCABULARY
    assert hash(stored) == hash(VOCABULARY)
    assert said("Left effusion.", stored) == {"+left pleural effusion"}


def test_families():
    family = {name for name in VOCABULARY.findings if VOCABULARY.family_of(name) == "opacity"}
    assert family == {"opacity", "atelectasis", "consolidation"}
    assert VOCABULARY.family_of("nodule") == VOCABULARY.family_of("mass") == "nodule or mass"
    assert said("Possible nodules or masses in both lungs.") == said("Possible bilateral nodule or mass.")
    assert said("Left nodule or mass.") == {"+left nodule or mass"}
    assert VOCABULARY.family_of("pleural effusion") == "pleural effusion"


def test_default_regions_are_pruned():
    for finding in VOCABULARY.findings.values():
        assert prune(frozenset(finding.regions)) == set(finding.regions)


def test_a_fix_reaches_a_model_that_stores_an_earlier_copy(tmp_path):
    stored = json.loads((Path(radcarve.__file__).with_name("starter") / "configs/vocabulary.json").read_bytes())
    assert stored["abbreviations"]["lad"] == "lymphadenopathy"
    left = Vocabulary.model_validate(stored).model_dump()
    assert left.pop("schema_version") == 2
    assert not left, f"add to retired.yaml: {' '.join(digests(left))}"

    stored["findings"]["pleural effusion"]["terms"].insert(0, "puddle")
    opened = Vocabulary.model_validate(stored)
    assert opened == load_vocabulary(written(tmp_path, "findings: {pleural effusion: {terms: puddle}}"))
    assert said("Left puddle, stent in the LAD.", opened) == {"+left pleural effusion", "+support device"}


def digests(entries, path=()):
    if isinstance(entries, dict):
        return [each for key, own in entries.items() for each in digests(own, (*path, key))]
    return [entry_digest(path, each) for each in (entries if isinstance(entries, list) and entries else [entries])]


def test_a_users_change_to_a_built_in_value_is_stored(tmp_path):
    vocabulary = load_vocabulary(
        written(tmp_path, "findings: {mass: {sided: false}}\nabbreviations: {lad: adenopathy}")
    )
    stored = Vocabulary.model_validate_json(vocabulary.model_dump_json(exclude_defaults=True))
    assert not stored.findings["mass"].sided and said("LAD.", stored) == {"+adenopathy"}
