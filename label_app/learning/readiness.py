"""Whether the labels allow a round of training, and if not, what would."""

from collections import Counter

from label_app.checks import stated
from label_app.store.workspace import Workspace
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.label import Label


def obstacle(workspace: Workspace, vocabulary: Vocabulary) -> str | None:
    """Why training cannot start yet, and what to do about it."""
    studies, validation = workspace.catalogue.studies, workspace.catalogue.validation.studies
    if not validation:
        return f"No study is set aside to judge a new model. To set some aside, {_way_to_more(workspace)}."
    if left := validation.keys() & set(workspace.unfinished()):
        holders = Counter(who for study, who in workspace.labels.holders().items() if study in left)
        held = "".join(f" {who} holds {count}." for who, count in sorted(holders.items()))
        queued = " The queue gives one as every third study." if holders.total() < len(left) else ""
        return f"{len(left)} of the {len(validation)} validation studies still need a label.{queued}{held}"

    labels = [label for label in workspace.labels.finished() if not label.skip_reason and label.study in studies]
    patients = set(validation.values())
    if not any(_teaches(label) for label in labels if not label.blind and studies[label.study].patient not in patients):
        return "There is no label to train on yet. Accept a study of a patient who is not in the validation set."
    blind = [label for label in labels if label.blind]
    if not blind:
        lack, mend = "Each validation study was skipped, or its image is gone.", "Reopen one and label it"
    elif not any(label.reviewed.sets for label in blind):
        lack, mend = "No validation label has reviewed sets.", "Reopen one and tick its sets"
    elif not any(label.reviewed.text and stated(label, vocabulary) for label in blind):
        lack, mend = "No validation label states a finding.", "Reopen one that has a finding and write it in"
    else:
        return None
    return f"{lack} {mend}." if workspace.validation_is_fixed else f"{lack} {mend}, or {_way_to_more(workspace)}."


def _teaches(label: Label) -> bool:
    moved = {"changed", "added"} & set(label.changes.boxes.values())
    boxed = (label.reviewed.boxes and moved) or any(lesion.accepted for lesion in label.lesions)
    return bool(label.reviewed.sets or (label.reviewed.text and label.statements) or boxed)


def _way_to_more(workspace: Workspace) -> str:
    """A larger size helps only while there are patients that nobody has seen, and they fit in a third of all."""
    now, size = len(workspace.catalogue.validation.studies), workspace.settings.validation_size
    larger = f"restart with a --validation-size above {now}"
    if len(workspace.validation_of_size(len(workspace.catalogue.studies))) > now:
        return larger
    more = "add images of new patients to the studies (a third of all can be set aside, and none that was opened)"
    return f"{more} and {larger}" if size <= now else more
