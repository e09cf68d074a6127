"""The model registry, the model card, serialization and one module for each architecture family."""
