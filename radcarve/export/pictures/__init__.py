"""A report as a picture and as a page."""
