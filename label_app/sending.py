"""A finished label to the PACS."""

from label_app.drafter import Drafter
from label_app.errors import Conflict, PacsError
from label_app.store.workspace import Workspace
from radcarve.export.dicom.objects import label_document, result_datasets
from radcarve.export.dicom.source import can_refer_to
from radcarve.net.exchange import Refused, Unavailable
from radcarve.net.sending import connect


def send_label(workspace: Workspace, drafter: Drafter, study: str) -> str:
    """Sends the draft too, so that the label's reference to it resolves. Returns the label's SOPInstanceUID."""
    pacs, label = workspace.settings.pacs, workspace.labels.latest.get(workspace.catalogue[study].id)
    if pacs is None:
        raise Conflict("no PACS is set; start the server with --pacs")
    if label is None or label.skip_reason:
        raise Conflict("the study has no finished label")
    radiograph = drafter.radiograph(study)
    if not can_refer_to(radiograph.header):
        raise Conflict("the image is not DICOM, so an SR has nothing to refer to")
    draft = None if label.blind else result_datasets(drafter.draft_of(label), radiograph, roles=["sr"])["sr"]
    objects = [*([draft] if draft else []), label_document(label, radiograph.header, draft)]
    try:
        with connect(pacs, "RADCARVE", objects) as send:
            for dataset in objects:
                send(dataset)
    except (Unavailable, Refused) as error:
        raise PacsError(f"the PACS did not take the label: {error}") from None
    return str(objects[-1].SOPInstanceUID)
