"""A model file and Documents in, Predictions out. No TensorFlow."""
