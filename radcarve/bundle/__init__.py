"""A model as a whole: its config, its parts put together, its frozen backbones, and its folder."""
