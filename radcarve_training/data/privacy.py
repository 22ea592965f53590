"""Keeping what identifies a patient out of a corpus."""

from collections.abc import Iterable, Iterator, Sequence

from radcarve.errors import RadCarveError
from radcarve.language.documents.table import ATTRIBUTE_COLUMNS
from radcarve.util.tables import plain
from radcarve_training.data.readers.common import PSEUDONYM, Item
from radcarve_training.data.sample import EXPERT_SET, Sample

HARMLESS = (*ATTRIBUTE_COLUMNS, "manufacturer", "site", "hospital", "department", "ward", "setting", "patient class")
_OURS = ("accession", "class", "copy", EXPERT_SET)
"""The key by which labels are corrected, and what the public data sets' readers add."""


def screened(items: Iterable[Item], keep: Sequence[str], notes: list[str], has_patients: bool) -> Iterator[Item]:
    """The samples with only the attributes that are harmless or asked for. It adds to `notes` what it found.

    `has_patients` says that the source is a user's own, which should name them.
    """
    wanted = set(map(plain, (*HARMLESS, *_OURS, *keep)))
    seen: dict[str, None] = {}
    nameless = 0
    for item in items:
        if isinstance(item, Sample):
            seen |= dict.fromkeys(item.attributes)
            nameless += not item.patient.startswith(PSEUDONYM)
            kept = {name: value for name, value in item.attributes.items() if plain(name) in wanted}
            item = item.model_copy(update={"attributes": kept})
        yield item
    if missing := [name for name in keep if plain(name) not in {*map(plain, seen), *map(plain, HARMLESS)}]:
        raise RadCarveError(f"--keep {missing[0]}: no such column can be kept; choose from {', '.join(seen) or 'none'}")
    if left := [name for name in seen if plain(name) not in wanted]:
        notes.append(f"These columns were left out, as they may identify a patient: {', '.join(left)}. See --keep.")
    if nameless and has_patients:
        notes.append(
            f"No column or DICOM header names the patient of {nameless:,} images, so each study counts as a patient, "
            "and one person may be in several splits. Add a column `patient` or `MRN`."
        )
