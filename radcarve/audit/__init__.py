"""Comparing a site's drafts with its signed reports. It needs no model and no images."""
