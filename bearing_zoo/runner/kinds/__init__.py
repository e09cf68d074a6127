"""One module for each `kind` of experiment file. Each exports its `Experiment` as `EXPERIMENT_CLASS`."""
