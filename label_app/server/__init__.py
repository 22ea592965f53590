"""The HTTP side: MONAI Label's server behind a guard, with OHIF and the panel's own routes."""
