"""Training many runs of one architecture at once, on Keras's JAX backend.

One run of these small models leaves a GPU nearly idle. In a stack, every weight has an additional axis
with an entry for each run, and each operation processes all runs. The runs share nothing else.
"""
