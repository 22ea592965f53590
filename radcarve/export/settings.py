"""How the results are filed in a study."""

from typing import Annotated

from pydantic import Field

from radcarve.util.record import Record

_LARGEST, _LONG_STRING = 2**31 - 1, 64
SeriesNumber = Annotated[int, Field(ge=1, le=_LARGEST)]
SeriesDescription = Annotated[str, Field(min_length=1, max_length=_LONG_STRING, pattern=r"^[^\\\x00-\x1f\x7f]+$")]

ROLES = ("sr", "narrative", "sc")
"""The DICOM objects that a report can be written as."""


class ExportSettings(Record):
    """Each kind of result is a series of its own."""

    sr_series_number: SeriesNumber = 9001
    sr_series_description: SeriesDescription = "RadCarve regions (unverified draft)"
    narrative_series_number: SeriesNumber = 9002
    narrative_series_description: SeriesDescription = "RadCarve report (unverified draft)"
    sc_series_number: SeriesNumber = 9003
    sc_series_description: SeriesDescription = "RadCarve overlay (unverified draft)"
    not_analysed_series_number: SeriesNumber = 9004
    not_analysed_series_description: SeriesDescription = "RadCarve: image not analysed"

    def series(self, role: str, frontal_number: int = 1) -> tuple[int, str]:
        """The number and description. By default a study's second frontal gets 9011 where its first gets 9001."""
        number, description = getattr(self, f"{role}_series_number"), getattr(self, f"{role}_series_description")
        if frontal_number == 1:
            return number, description
        numbers = [self.series(each)[0] for each in (*ROLES, "not_analysed")]
        # A step wider than the numbers' spread, so that one frontal's never meet another's.
        step = 10 ** len(str(max(numbers) - min(numbers)))
        suffix = f", frontal {frontal_number}"
        # The standard counts characters, but archives and validators count bytes.
        description = description.encode()[: _LONG_STRING - len(suffix)].decode(errors="ignore")
        return (number + step * (frontal_number - 1) - 1) % _LARGEST + 1, description + suffix
