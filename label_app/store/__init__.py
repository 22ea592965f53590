"""The workspace: all that the app keeps on disk. docs/reference/labelling.md describes its layout."""
