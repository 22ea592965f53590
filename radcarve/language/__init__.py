"""Sentences, findings, sides and negation: one vocabulary for the linker and the safety rules."""
