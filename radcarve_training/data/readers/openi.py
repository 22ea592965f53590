"""Open-i's chest collection as its makers publish it: an XML file for each report, and PNG images."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from radcarve.errors import RadCarveError
from radcarve.language.documents.table import ReportText
from radcarve.language.vocabulary import Vocabulary
from radcarve.util.tables import Row
from radcarve_training.data.readers.archive import Archive
from radcarve_training.data.readers.common import Item, Skipped, identify
from radcarve_training.data.readers.reports import with_report
from radcarve_training.data.readers.views import require_frontal
from radcarve_training.data.splits import SplitList


def read_openi(source: Path, images: Path, vocabulary: Vocabulary, splits: SplitList | None = None) -> Iterator[Item]:
    """Each report is of a different patient.

    It names no views, so the frontal images are those in the list, or else those that the input check keeps.
    """
    files, archive = sorted(source.rglob("[!.]*.xml")), Archive(images)
    if not files:
        raise RadCarveError(f"{source} holds no XML report; give the folder that NLMCXR_reports.tgz unpacks to")
    for number, path in enumerate(files, 1):
        try:
            root = ElementTree.parse(path).getroot()
        except (ElementTree.ParseError, OSError) as error:
            yield Skipped(number, path.name, f"the XML cannot be read: {error}")
            continue
        texts = {part.get("Label"): "".join(part.itertext()) for part in root.iter("AbstractText")}
        codes = [code.text or "" for code in root.findall(".//MeSH/major")]
        names = [f"{image.get('id')}.png" for image in root.iter("parentImage")]
        if not names:
            yield Skipped(number, path.name, "the report has no image")
        for name in names:
            if splits and name not in splits:
                continue
            try:
                sample, radiograph = identify(Row(number, {"image": archive.named(name), "study": path.stem}), images)
                if not splits:
                    require_frontal(radiograph)
            except ValueError as error:
                yield Skipped(number, name, str(error))
            else:
                text = ReportText(findings=texts.get("FINDINGS", ""), impression=texts.get("IMPRESSION", ""))
                yield from with_report(sample, number, vocabulary, text, codes)
