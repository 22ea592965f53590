"""A site's own choices about its drafts, as its site file gives them and as each draft records them."""

from typing import Annotated, Literal

from pydantic import Field

from radcarve.util.record import Record


class Site(Record):
    """The content of a site file. Findings have the names by which the model states them."""

    schema_version: Literal[1] = 1
    thresholds: dict[str, Annotated[float, Field(gt=0, le=1)]] = {}
    """For each finding, the probability from which it is stated, in place of the model's own."""
    deny_below: dict[str, Annotated[float, Field(gt=0, le=1)]] = {}
    """For each finding of another model, the probability below which it is denied. No other is ever denied."""
    never_state: tuple[str, ...] = ()
    """Findings that are neither stated nor denied."""
    template: str | None = None
    """The Jinja source of the draft's text. The site file gives the path of a file that holds it."""
    boxes: Literal["all", "abnormal"] = "all"
    """Whether the regions SR has the boxes of every sentence, or only of the abnormal ones."""
    priority: tuple[str, ...] = ()
    """A draft that states one of these findings is flagged."""
