"""Users' files in, tables out, and the model file. No TensorFlow."""
