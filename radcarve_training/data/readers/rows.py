"""The table reader, under the name by which the label readers import it."""

from radcarve.tables import Row, read_rows

__all__ = ["Row", "read_rows"]
