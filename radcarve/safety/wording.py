"""The plain sentences that state and deny a finding, and the test of whether another sentence says exactly the same."""

import re
from typing import NamedTuple

from radcarve.anatomy.regions import ordered, side_of
from radcarve.language.reading import Mention, read
from radcarve.language.vocabulary import Vocabulary
from radcarve.safety.assessment import Call


class _Words(NamedTuple):
    one: str
    several: str | None = None
    in_lung: bool = False
    """It is "in the left lung", where a pneumothorax is just "left"."""
    also: str = ""
    """Other words that state it, and add nothing to it."""


_WORDS = {
    "opacity": _Words("opacity", "opacities", True, "airspace"),
    "nodule or mass": _Words("nodule or mass", "nodules or masses", True),
    "nodule": _Words("nodule", "nodules", True),
    "mass": _Words("mass", "masses", True),
    "granuloma": _Words("granuloma", "granulomas", True),
    "cavity": _Words("cavity", "cavities", True),
    "consolidation": _Words("consolidation", in_lung=True),
    "atelectasis": _Words("atelectasis", in_lung=True),
    "scarring": _Words("scarring", in_lung=True),
    "pleural effusion": _Words("pleural effusion", "pleural effusions"),
    "pneumothorax": _Words("pneumothorax", "pneumothoraces"),
    "edema": _Words("pulmonary edema"),
    "interstitial markings": _Words("increased interstitial markings"),
    "cardiomegaly": _Words("cardiomegaly", also="heart cardiac silhouette size enlarged enlargement of"),
    "aortic tortuosity": _Words("tortuous aorta", also="thoracic aortic tortuosity of"),
    "aortic calcification": _Words("aortic calcification", also="calcified aorta"),
    "hyperinflation": _Words("hyperinflation", also="lungs hyperinflated hyperexpanded"),
    "low lung volumes": _Words("low lung volumes", also="lungs hypoinflated"),
    "surgical change": _Words("postsurgical change", also="postoperative changes"),
    "support device": _Words("support device", "support devices"),
}
_ZONES = {"apical zone": "apical", "upper lung zone": "upper", "mid lung zone": "mid", "lower lung zone": "lower"}
_PLAIN = "there is are a an the in at seen noted present sided base bases basilar basal bibasilar bilateral lung"

DENIALS = {
    "opacity": "No consolidation.",  # To a radiologist, "no opacity" also excludes a nodule or a mass.
    "pleural effusion": "No pleural effusion.",
    "cardiomegaly": "Heart size is normal.",
}
"""The denials that every report has, in words that claim no more than was ruled out."""
_RARER_DENIALS = {
    "low lung volumes": "Lung volumes are not low.",
    "edema": "No pulmonary edema.",
    "interstitial markings": "No increased interstitial markings.",
}


def lies_in_lung(finding: str) -> bool:
    """Whether its sentence puts it in a lung or in that lung's zones, and not just on a side."""
    return finding in _WORDS and _WORDS[finding].in_lung


def on_side(side: str, name: str) -> str:
    """Such as "left pneumothorax", or "left-sided fracture"."""
    return f"{side}{'' if name in ('pneumothorax', 'pleural effusion') else '-sided'} {name}"


def plain_sentence(call: Call) -> str:
    """Such as "Possible opacity in the right mid and lower lung zones."."""
    words = _WORDS.get(call.finding, _Words(call.finding))
    name = (words.several or words.one) if call.side == "both" else words.one
    parts = dict.fromkeys(region.partition(" ")[2] for region in ordered(call.regions) if side_of(region))
    zones = [_ZONES[part] for part in parts] if parts.keys() <= _ZONES.keys() else []
    if call.side is None:
        text = name
    elif zones or words.in_lung:
        whose = "both" if call.side == "both" else f"the {call.side}"
        place = f"{' and '.join(zones)} lung zone" if zones else "lung"
        text = f"{name} in {whose} {place}{'s' if call.side == 'both' or len(zones) > 1 else ''}"
    elif call.side == "both":
        text = f"bilateral {name}"
    else:
        text = on_side(call.side, name)
    text = f"possible {text}" if call.possible else text
    return f"{text[0].upper()}{text[1:]}."


def plain_denial(finding: str) -> str:
    """Such as "No pleural effusion."."""
    return DENIALS.get(finding) or _RARER_DENIALS.get(finding, f"No {finding}.")


def restated(mention: Mention) -> str:
    """The plain sentence for a finding whose own sentence cannot stand."""
    return plain_sentence(Call(mention.finding, mention.side, mention.regions, mention.status == "possible"))


def says_exactly(sentence: str, call: Call, vocabulary: Vocabulary) -> bool:
    """It reads as the plain sentence does, and has no word that could add a size, texture, cause or place."""
    plain = plain_sentence(call)
    words = _WORDS.get(call.finding, _Words(call.finding))
    if not _words(sentence) <= _words(f"{plain} {words.one} {words.also} {_PLAIN}"):
        return False
    ours, theirs = read(sentence, vocabulary), read(plain, vocabulary)
    return bool(ours.positives) and set(ours.mentions) == set(theirs.mentions)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
