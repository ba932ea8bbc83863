"""Users' files: essays, documents, tables and labels in, and results out. No TensorFlow."""
