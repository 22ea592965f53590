import json
from pathlib import Path

import pytest

from radcarve.errors import RadCarveError
from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.cohort import Cohort
from radcarve_training.evaluation.predictions import Predictions

RECORDS = [{"image": "a/1.png", "text": "Clear\u2028lungs, 5 µm."}, {"image": "a/é.png", "refused": "lateral-view"}]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


def sample(name, root="/films"):
    return Sample(id=name, image=Path(root, name), split="val", patient=name, report="Clear.")


def find(predictions, corpus, samples):
    return predictions.answers(Cohort(corpus, samples, [], [], None, ()))[0]


def read(tmp_path, content):
    path = tmp_path / "predictions.jsonl"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Predictions(path)


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        LINES.encode("utf-8-sig"),
        LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
        json.dumps(RECORDS, indent=2),
        LINES.replace("a/", "a\\\\"),
        LINES.replace("a/", "/films/a/"),
        LINES.replace("a/", ""),
        LINES.replace("é", "e\\u0301"),
        LINES.replace("}", ', "units": null}'),
        LINES + '{"image": "of/another/split.png", "text": ""}',
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    first, second = find(read(tmp_path, content), "toy", [sample("a/1.png"), sample("a/é.png")])
    assert (first.text, second.refused) == ("Clear\u2028lungs, 5 µm.", "lateral-view")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"image": "b", "text": "cut', "line 3: not JSON"),
        ('"b"', "line 3: expected an object"),
        ('{"text": "Clear."}', "line 3: image: Field required"),
        ('{"image": "b", "report": "Clear."}', "unknown field 'report'; the fields are .*text"),
        ('{"image": "b", "text": "A.", "text": "B."}', "'text' is given twice"),
        ('{"image": "./a/1.png", "text": ""}', "predicted twice, at line 1 and line 3"),
        ('{"image": "b", "units": [{"regions": ["left lungs"]}]}', "did you mean 'left lung'"),
        ('{"image": "b", "units": [{"regions": []}]}', "units.0.regions"),
        ('{"image": "b", "findings": {"opacity": 80}}', "findings.opacity"),
        ('{"image": "b", "boxes": {"spine": [50, 0, 10, 90]}}', "is not x0, y0, x1, y1"),
        ('{"image": "b", "boxes": {"spine": [0.4, 0, 0.6, 1]}}', "look like fractions"),
        ('{"image": "b", "refused": "rotated", "text": "Clear."}', "a refused image cannot have text"),
        ('{"image": "b", "text": "Clear.", "review_sentences": ["Look."]}', "is not in the text"),
        ('{"image": "b", "schema_version": 2}', "schema_version"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    with pytest.raises(RadCarveError, match=message):
        read(tmp_path, LINES + line)


def test_an_empty_file(tmp_path):
    with pytest.raises(RadCarveError, match="holds no predictions"):
        read(tmp_path, "\n")


def test_an_image_without_a_prediction_is_not_left_out(tmp_path):
    with pytest.raises(RadCarveError, match=r"no prediction for 1 of the 2 images of toy, such as 'a/2\.png'"):
        find(read(tmp_path, LINES), "toy", [sample("a/1.png"), sample("a/2.png")])


def test_a_lost_text_is_not_taken_for_an_empty_report(tmp_path):
    with pytest.raises(RadCarveError, match='b has no "text"'):
        find(read(tmp_path, LINES + '{"image": "b", "text": null}'), "toy", [sample("a/1.png"), sample("b")])


def test_a_name_that_two_corpora_share_needs_its_corpus(tmp_path):
    predictions = read(tmp_path, LINES + '{"image": "a/1.png", "corpus": "third", "text": "Own."}')
    find(predictions, "first", [sample("a/1.png")])
    assert find(predictions, "third", [sample("a/1.png", "/third")])[0].text == "Own."
    with pytest.raises(RadCarveError, match="two corpora"):
        find(predictions, "second", [sample("a/1.png", "/second")])
