"""The paper's ablations, and its diagnostic for difficult regions."""
