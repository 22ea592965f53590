"""The records of a draft, and of an annotator's label."""
