"""The trainer: its configuration, its state, and its TensorFlow and JAX engines."""
