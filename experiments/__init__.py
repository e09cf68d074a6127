"""The experiment files that `bearing-zoo reproduce` knows by name."""
