"""The system against a panel of radiologists, beside other radiologists who are held to the same panel."""

from collections.abc import Collection, Iterator, Mapping

from radcarve.scoring.comparison import compare
from radcarve_training.data.sample import PANEL
from radcarve_training.evaluation.reference import families
from radcarve_training.evaluation.results import ScoreRow, ScoreTable
from radcarve_training.evaluation.trial import Counts, Outputs, Trial, judged

SCORED = ("opacity", "pleural effusion", "cardiomegaly", "nodule or mass", "pneumothorax")
Readings = Mapping[str, Collection[str]]


def panel(trial: Trial) -> Iterator[ScoreTable]:
    """Nothing for a corpus that no panel read."""
    readings, vocabulary = [sample.readings for sample in trial.cohort.frontals], trial.vocabulary
    if not (images := sum(PANEL in each for each in readings)):
        return

    def counts(said: Outputs[Collection[str]], among: Collection[str] = SCORED, by: str = PANEL) -> Outputs[Counts]:
        def count(ours: Collection[str], own: Readings) -> Counts:
            scored = among if own.keys() >= {PANEL, by} else ()
            stated, expected = ({name: None for name in scored if name in each} for each in (ours, own.get(PANEL, ())))
            return compare(stated, expected, vocabulary).counts

        return judged(count, said, readings)

    def radiologist(number: int, reader: str) -> ScoreRow:
        own = counts({"system": [each.get(reader, ()) for each in readings]}, by=reader)
        name = f"Micro-F1 of radiologist {number} against the panel"
        return trial.f1(name, own, sum(reader in each for each in readings), headline=True, better=None)

    def sure_of(pair: tuple[Collection[str], Collection[str]], own: Readings) -> Iterator[bool]:
        return (name in pair[1] for name in SCORED if name in pair[0] and name in own.get(PANEL, ()))

    def confirmed(ours: Collection[str], own: Readings) -> Iterator[bool]:
        return (name in own[PANEL] for name in SCORED if name in ours and PANEL in own)

    stated = [families(each, vocabulary) for each in trial.stated]
    sure = [
        {vocabulary.family_of(name) for name, status in each.statuses.items() if status == "present"}
        for each in trial.predictions
    ]
    said, others = trial.with_controls(stated), sorted({reader for each in readings for reader in each} - {PANEL})
    rows = [
        trial.f1("Micro-F1 against the panel", counts(said), images, headline=True),
        *(radiologist(number, reader) for number, reader in enumerate(others, 1)),
        *trial.precision_recall("", counts(said), images),
        *(trial.f1(f"F1, {name}", counts(said, [name]), counted="positive images") for name in SCORED),
    ]
    if any(each.statuses for each in trial.predictions):
        both, name = list(zip(stated, sure, strict=True)), "Stated as present, of those that the panel confirms"
        rows += [
            trial.share(name, sure_of, {"system": both}, readings, counted="findings"),
            trial.share("Precision of present", confirmed, {"system": sure}, readings, counted="findings"),
        ]
    note = (
        f"Over {', '.join(SCORED)}, on the images that the panel read. A possible finding counts as stated. The "
        "numbered radiologists are not on the panel, and their rows are theirs and not the system's."
    )
    yield trial.table("panel", "Against a panel of radiologists", rows, note)
