"""Metrics, baselines, significance tests, probes and attacks. No TensorFlow."""
