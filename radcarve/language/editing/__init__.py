"""Edits of one sentence. Each gives a whole sentence back, or "" when nothing is left."""

from radcarve.language.editing.cleaning import REDACTED, clean
from radcarve.language.editing.dropping import drop_denials, drop_findings, drop_sides

__all__ = ["REDACTED", "clean", "drop_denials", "drop_findings", "drop_sides"]
