"""One module for each export format, and verification of the exported graph."""
