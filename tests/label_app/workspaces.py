"""A workspace without a server."""

import radcarve
from label_app.settings import LabelSettings
from label_app.store.workspace import Workspace
from radcarve.report.label import LabelUnit, first_edit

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


def finish(workspace, drafter, study, **changes):
    edit = first_edit(study, drafter.report(study), workspace.is_blind(study))
    return workspace.submit(edit.model_copy(update={"units": UNITS, **changes}), "first")
