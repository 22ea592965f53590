"""How the results are filed in a study."""

from typing import Annotated

from pydantic import Field

from radcarve.record import Record

SeriesNumber = Annotated[int, Field(ge=1, lt=2**31)]
SeriesDescription = Annotated[str, Field(min_length=1, max_length=64, pattern=r"^[^\\\x00-\x1f\x7f]+$")]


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

    def series(self, role: str) -> tuple[int, str]:
        return getattr(self, f"{role}_series_number"), getattr(self, f"{role}_series_description")
