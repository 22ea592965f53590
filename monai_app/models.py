"""Finding the model in a MAP."""

from radcarve.bundle.packaged import bundle_in

__all__ = ["bundle_in"]
