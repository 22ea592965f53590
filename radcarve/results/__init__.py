"""An output folder: the inputs of a run, the results that the folder holds, and the summary of what was done."""
