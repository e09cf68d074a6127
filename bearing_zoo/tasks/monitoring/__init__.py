"""Condition monitoring: each measuring point is compared with its own healthy history."""
