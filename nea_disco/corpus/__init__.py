"""Users' files in, flat arrays out. No TensorFlow."""
