"""What a scoring head reads of an essay. No TensorFlow."""
