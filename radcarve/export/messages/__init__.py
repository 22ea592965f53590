"""A report as a message for a reporting system or a health record."""
