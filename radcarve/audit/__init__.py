"""Comparing any model's results with a site's signed reports. It needs no model and no images."""
