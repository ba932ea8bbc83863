"""Measures, baselines, significance tests and probes. No TensorFlow."""
