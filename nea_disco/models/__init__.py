"""The encoder, its branches and its heads, as Keras models."""
