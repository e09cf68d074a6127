"""Diagnosis and fine-tuning with stored `envelope` models."""
