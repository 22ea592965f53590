"""The report record, its assembly and the safety rules."""
