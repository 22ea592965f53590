"""The Slicer module's parts. They need only what Slicer ships, and nothing else of RadCarve."""
