"""Finding a hospital's studies by their keys, and fetching them over DICOMweb."""
