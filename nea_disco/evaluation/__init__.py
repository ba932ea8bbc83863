"""Measures and baselines. No TensorFlow."""
