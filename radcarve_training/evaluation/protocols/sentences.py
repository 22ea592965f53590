"""Whether a report agrees with itself: its sentences with their regions, with each other and with its findings."""

from collections import Counter
from collections.abc import Callable, Iterable

from radcarve.anatomy.regions import side_of
from radcarve.language.reading import read
from radcarve.language.sentences import split_sentences
from radcarve.language.vocabulary import Vocabulary
from radcarve_training.evaluation.predictions import Prediction
from radcarve_training.evaluation.reference import families, findings_of, stated, states_lungs
from radcarve_training.evaluation.results import ScoreRow, ScoreTable
from radcarve_training.evaluation.trial import Trial

Check = Callable[[Prediction, Vocabulary], Iterable[bool]]
"""An answer for each thing in a report that is counted."""


def sentences(trial: Trial) -> list[ScoreTable]:
    """These need no reference, and so have no controls."""
    own, vocabulary = {"system": trial.predictions}, trial.vocabulary

    def row(name: str, check: Check, counted: str, better: str = "lower") -> ScoreRow:
        if counted == "sentences" and not any(prediction.sentences for prediction in trial.predictions):
            return ScoreRow(name=name, unavailable="the predictions have no sentences")
        fields = {"counted": counted, "better": better, "headline": True}
        return trial.share(name, lambda each: () if each.refused else check(each, vocabulary), own, **fields)

    rows = [
        row("One-sided sentences shown with the other side", _shown_with_other_side, "sentences"),
        row("A finding stated twice", _stated_twice, "reports"),
        row("Lungs called clear while a lung finding is not ruled out", _clear_too_soon, "reports"),
        row("Finding sentences that the generator wrote", _generated, "sentences", better="higher"),
    ]
    note = (
        "A finding is stated twice when two sentences state its family, on whatever sides. A lung finding is not ruled "
        "out when the report states it, gives it any status but absent, or lists it as not assessed."
    )
    return [trial.table("sentences", "Sentences", rows, note)]


def _shown_with_other_side(prediction: Prediction, vocabulary: Vocabulary) -> Iterable[bool]:
    for sentence in prediction.sentences:
        named = {side for claim in read(sentence.text, vocabulary).claims for side in claim.location.sides}
        if len(named) == 1:
            yield any(side_of(region) not in (None, *named) for region in sentence.regions)


def _stated_twice(prediction: Prediction, vocabulary: Vocabulary) -> Iterable[bool]:
    each = (families(stated(sentence, vocabulary), vocabulary) for sentence in split_sentences(prediction.claims))
    yield any(count > 1 for count in Counter(name for names in each for name in names).values())


def _clear_too_soon(prediction: Prediction, vocabulary: Vocabulary) -> Iterable[bool]:
    """The chest, a lung or a part of one is called clear or normal. Denying a finding by name does not count."""
    undenied = [name for name, status in prediction.statuses.items() if status != "absent"]
    possible = [*undenied, *prediction.not_assessed, *findings_of(prediction, vocabulary)]
    claims = (claim for sentence in split_sentences(prediction.claims) for claim in read(sentence, vocabulary).claims)
    clear = any(each.implied and each.finding == "opacity" for claim in claims for each in claim.mentions)
    yield clear and states_lungs(possible, vocabulary)


def _generated(prediction: Prediction, vocabulary: Vocabulary) -> Iterable[bool]:
    for sentence in prediction.sentences:
        if sentence.text not in prediction.review_sentences and stated(sentence.text, vocabulary):
            yield sentence.rule is None
