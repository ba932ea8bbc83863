"""From a user's files to a run's folder: training jobs, folds, cross-validation and probes."""
