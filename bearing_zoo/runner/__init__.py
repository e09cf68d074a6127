"""Runs experiment files: validation, jobs, workers, the result store and reports."""
