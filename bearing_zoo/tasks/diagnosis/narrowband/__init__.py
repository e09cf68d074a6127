"""Diagnosis with the `narrowband` model."""
