"""Diagnosis of a recording from its shaft speed and fault orders."""
