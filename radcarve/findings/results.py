"""A report's `findings` and `not_assessed`, which follow from its final text."""

from collections.abc import Sequence

import numpy as np

from radcarve.anatomy.regions import ordered
from radcarve.findings.calibration import LUNG_ABNORMALITY
from radcarve.findings.scores import Scores
from radcarve.imaging.frame import Frame
from radcarve.language.reading import read
from radcarve.report.record import Finding, Sentence
from radcarve.safety.assessment import Assessment


def findings_of(scores: Scores, assessment: Assessment, text: Sequence[Sentence], frame: Frame) -> tuple[Finding, ...]:
    """An entry for each finding that the head scores. Assembly has stated every call."""
    vocabulary, calls = scores.vocabulary, {call.finding: call for call in assessment.calls}
    denied = {
        vocabulary.family_of(each.finding) for sentence in text for each in read(sentence.text, vocabulary).denials
    }

    def in_source(boxes: Sequence[Sequence[float]]) -> list[list[float]]:
        return frame.to_source(np.reshape(boxes, (-1, 4)) * frame.size).round(1).tolist()

    def finding(name: str) -> Finding:
        peak = None
        if name in scores.maps and scores.is_focal(name):
            peak = in_source([scores.maps[name].peak() * 2])[0][:2]
        known = {"name": name, "probability": round(scores.probability(name), 4), "peak": peak}
        if not (call := calls.get(name)):
            return Finding.model_validate({"status": "absent" if name in denied else "undecided", **known})
        boxes = [box for box in in_source(scores.lesion_boxes(call)) if box[2] > box[0] and box[3] > box[1]]
        place = {"side": call.side, "regions": ordered(call.regions), "boxes": boxes}
        return Finding.model_validate({"status": "possible" if call.possible else "present", **known, **place})

    return tuple(finding(name) for name in scores.calibration.sites if name != LUNG_ABNORMALITY)


def not_assessed(scores: Scores, assessment: Assessment) -> tuple[str, ...]:
    """The vocabulary's findings that are neither raised nor ruled out on this image."""
    vocabulary = scores.vocabulary
    families = {vocabulary.family_of(name) for name, finding in vocabulary.findings.items() if not finding.fallback}
    settled = assessment.ruled_out | {call.finding for call in assessment.calls}
    return tuple(name for name in vocabulary.findings if name in families - settled)
