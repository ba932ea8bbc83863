"""Batches, negative samples and injected errors, in tf.data."""
