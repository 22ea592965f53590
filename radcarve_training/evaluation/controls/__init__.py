"""The best outputs that ignore the image. Everything here is chosen on the training split."""
