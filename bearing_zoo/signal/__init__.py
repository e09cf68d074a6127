"""Recordings, windows, noise, augmentation and fault orders."""
