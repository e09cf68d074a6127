"""Public data sets, users' labeled data, splits and samplers."""
