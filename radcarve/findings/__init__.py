"""What the starter adds to the paper: the finding head, its decisions, finding tokens and the choice of beam."""
