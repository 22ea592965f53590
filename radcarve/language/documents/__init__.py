"""Whole reports as people write and export them: layout, sections and addenda."""
