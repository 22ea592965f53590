"""The workspace as a MONAI Label datastore. A label's id is its study's, and its tag says which one is meant."""

import json
from pathlib import Path
from typing import Any, NoReturn

from monailabel.interfaces.datastore import Datastore

from label_app.errors import Conflict, NotFound
from label_app.queue.drafter import Drafter
from label_app.server import annotators
from label_app.server.viewer import study_uid
from radcarve.errors import RadCarveError
from radcarve.report.label import Edit, Label

FINAL, AUTOSAVE = "final", "autosave"
SUMMARY = {"study", "revision", "annotator", "time", "skip_reason", "blind"}


class LabelDatastore(Datastore):
    def __init__(self, drafter: Drafter) -> None:
        self.drafter, self.workspace = drafter, drafter.workspace
        self.catalogue, self.labels = self.workspace.catalogue, self.workspace.labels

    def name(self) -> str:
        return "RadCarve studies"

    def description(self) -> str:
        return "Frontal chest radiographs, and their labels as JSON"

    def refresh(self) -> None:
        self.workspace.refresh()

    def list_images(self) -> list[str]:
        return list(self.catalogue.studies)

    def get_labeled_images(self, label_tag: str | None = None, labels: object = None) -> list[str]:
        return [label.study for label in self.labels.finished() if not label.skip_reason]

    def get_unlabeled_images(self, label_tag: str | None = None, labels: object = None) -> list[str]:
        return self.workspace.unfinished()

    def get_image(self, image_id: str, params: object = None) -> bytes:
        return self.catalogue.path(image_id).read_bytes()

    def get_image_uri(self, image_id: str) -> str:
        return str(self.catalogue.path(image_id))

    def get_image_info(self, image_id: str) -> dict[str, Any]:
        study = self.catalogue[image_id]
        return {"name": study.name, "viewer_uid": study_uid(study.id), "blind": self.workspace.is_blind(study.id)}

    def get_labels_by_image_id(self, image_id: str) -> dict[str, str]:
        return {FINAL: image_id} if image_id in self.labels.latest else {}

    def get_label_by_image_id(self, image_id: str, tag: str) -> str:
        return self.get_labels_by_image_id(image_id).get(tag, "")

    def get_label(self, label_id: str, label_tag: str, params: object = None) -> bytes:
        return Path(self.get_label_uri(label_id, label_tag)).read_bytes()

    def get_label_uri(self, label_id: str, label_tag: str) -> str:
        """The tag is `final`, or a revision's number."""
        latest = self.labels.revision(label_id)
        revisions = {FINAL: latest} | {str(number): number for number in range(1, latest + 1)}
        if not revisions.get(label_tag):
            raise NotFound("that study has no label with that tag; give `final`, or the number of a revision")
        return str(self.labels.path(label_id, revisions[label_tag]))

    def get_label_info(self, label_id: str, label_tag: str) -> dict[str, Any]:
        self.get_label_uri(label_id, label_tag)
        return {"history": [label.model_dump(mode="json", include=SUMMARY) for label in self.labels.history(label_id)]}

    def save_label(self, image_id: str, label_filename: str, label_tag: str, label_info: dict[str, Any]) -> str:
        upload = Path(label_filename)
        content = upload.read_bytes()
        upload.unlink()  # MONAI Label deletes its copy of the upload only when saving succeeds.
        edit, annotator = _parse(content), annotators.current(label_info.get("client_id"))
        if edit.study != self.catalogue[image_id].id:
            raise RadCarveError("the label is of another study")
        if label_tag not in (FINAL, AUTOSAVE):
            raise RadCarveError(f"the tag must be {FINAL} or {AUTOSAVE}")
        self.drafter.draft_of(edit)
        self.workspace.save(edit, annotator, final=label_tag == FINAL)
        return image_id

    def remove_label(self, label_id: str, label_tag: str) -> None:
        if label_tag != AUTOSAVE:
            raise Conflict("labels keep their history; to keep one out of training, reopen it and skip it")
        self.labels.release(self.catalogue[label_id].id, annotators.current())

    def datalist(self) -> list[dict[str, str]]:
        return [{"image": study, "label": study} for study in self.get_labeled_images()]

    def status(self) -> dict[str, int]:
        """`completed`, `skipped`, `refused` and `remaining` add up to `total`, and that and `left_out` to `files`."""
        studies, checked, remaining = self.catalogue.studies, self.workspace.checked(), self.workspace.unfinished()
        labels = self.labels.finished()
        skips = [bool(label.skip_reason) for label in labels if label.study in studies]
        return {
            "total": len(studies),
            "completed": skips.count(False),
            "skipped": skips.count(True),
            "refused": len(self.workspace.refusals()),
            "remaining": len(remaining),
            "unchecked": sum(study not in checked for study in remaining),
            "left_out": len(self.catalogue.left_out),
            "files": len(studies) + len(self.catalogue.left_out),
            "without_image": len(labels) - len(skips),
        }

    def json(self) -> dict[str, Any]:
        scores = {study: profile.uncertainty for study, profile in self.workspace.profiles().items()}
        latest = self.labels.latest
        objects = {
            study: {
                "image": {"info": {**self.get_image_info(study), "uncertainty": scores.get(study)}},
                "labels": {FINAL: {"info": latest[study].model_dump(mode="json", include=SUMMARY)}}
                if study in latest
                else {},
            }
            for study in self.catalogue.studies
        }
        return {"name": self.name(), "description": self.description(), "objects": objects}

    def update_image_info(self, image_id: str, info: dict[str, Any]) -> None:
        """MONAI Label notes here who was given a study, which the worklist has already recorded."""

    def _read_only(self, *_: object) -> NoReturn:
        raise Conflict("RadCarve changes no study; add and remove them in their folder or PACS")

    set_name = set_description = add_image = remove_image = update_label_info = get_dataset_archive = _read_only


def _parse(content: bytes) -> Edit:
    """An edit, or a whole label as it was downloaded, whose other fields the server works out afresh."""
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise RadCarveError(f"the label is not JSON: {error}") from None
    if isinstance(fields, dict):
        fields = {
            key: value for key, value in fields.items() if key in Edit.model_fields or key not in Label.model_fields
        }
    return Edit.model_validate(fields)
