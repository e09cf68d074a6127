"""What a model is used for: each task has its training, inference, result types and report."""
