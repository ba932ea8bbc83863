"""Batching and corruptions, in tf.data."""
