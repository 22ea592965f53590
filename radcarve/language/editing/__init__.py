"""Edits of one sentence. Each gives a whole sentence back, or "" when nothing is left."""

from radcarve.language.editing.cleaning import REDACTED, clean
from radcarve.language.editing.denials import drop_denials
from radcarve.language.editing.findings import drop_findings
from radcarve.language.editing.sides import drop_sides, mirror

__all__ = ["REDACTED", "clean", "drop_denials", "drop_findings", "drop_sides", "mirror"]
