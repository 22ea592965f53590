"""A workspace without a server."""

import radcarve
from label_app.queue.drafter import Drafter
from label_app.settings import LabelSettings
from label_app.store.workspace import Workspace
from radcarve.report.label import LabelUnit, first_edit
from radcarve.report.record import Sentence

UNITS = (
    LabelUnit(id=101, regions=("right lung", "left lung"), text="No pleural effusion."),
    LabelUnit(id=102, regions=("left lung", "cardiac silhouette"), text="Stable cardiomegaly."),
)


def open_workspace(folder, tiny, **settings):
    workspace = Workspace(LabelSettings(studies=folder / "studies", workspace=folder / "workspace", **settings))
    if not workspace.versions.all():
        workspace.versions.add(tiny, radcarve.load(tiny).info, "imported")
    workspace.refresh()
    return workspace


def give_drafts_text(folder, tiny, **settings):
    """The safety rules withhold all that random weights write, which leaves a viewer no card to work on."""
    workspace = open_workspace(folder, tiny, **settings)
    drafter = Drafter(workspace)
    for study in workspace.catalogue.studies:
        draft = drafter.draft(study)
        sentences = [Sentence(text=f"Sentence {unit.id}.", units=(unit.id,)) for unit in draft.report.units]
        report = draft.report.model_copy(update={"sentences": tuple(sentences)})
        workspace.drafts.write(report.model.sha256, study, draft.model_copy(update={"report": report}))


def finish(workspace, drafter, study, **changes):
    edit = first_edit(study, drafter.report(study), workspace.is_blind(study))
    return workspace.submit(edit.model_copy(update={"units": UNITS, **changes}), "first")
