"""The workspace: all that the app keeps on disk. docs/labelling.md describes its layout."""
