"""Simulated vibration sources and machines."""
