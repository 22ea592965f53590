"""The finding head's labels, trainer and calibration, and the training text of a model that has one."""
