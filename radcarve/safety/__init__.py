"""Assembly, which joins the units' texts into one report under the safety rules."""
