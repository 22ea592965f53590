"""What becomes of an edit that reaches the server. Whatever the outcome, the server has it."""

from typing import Literal

from label_app.store.labels import stamp_of
from label_app.store.workspace import Workspace
from radcarve.report.label import Edit

Place = Literal["submitted", "draft", "aside"]


def save(workspace: Workspace, edit: Edit, annotator: str, final: bool, replaces: str | None = None) -> Place:
    """Store an edit as the label if it is `final`, or else as the annotator's autosave. Sending it twice is harmless.

    A viewer gives `replaces`, the stamp of the autosave that it last saw. Its edit is set aside if another window has
    saved since then, and stays an autosave if someone has submitted since then.

    Raises:
        Conflict: Without `replaces`, the edit was made from an older revision.
    """
    labels, study = workspace.labels, edit.study
    with labels.lock:
        label, autosave = labels.latest.get(study), labels.autosave(study, annotator)
        stale = edit.revision != labels.revision(study)
        unseen = autosave and replaces not in (None, stamp_of(autosave)) and not autosave.says_the_same(edit)
        is_the_label = label is not None and label.says_the_same(edit)
        if final and stale and label and is_the_label and label.annotator == annotator:
            return "submitted"  # The answer to the first try was lost.
        if unseen:
            labels.set_aside(edit, annotator)
            return "aside"
        if stale and replaces is None:
            labels.set_aside(edit, annotator)
            labels.check_base(study, edit.revision)
        if final and not stale:
            workspace.submit(edit, annotator)
        elif is_the_label:
            labels.release(study, annotator)
        else:
            labels.hold(study, annotator, edit)
            return "draft"
        return "submitted"
