"""What every scorer shares: the comparison of findings, the statistics, and the page on which figures are shown."""
