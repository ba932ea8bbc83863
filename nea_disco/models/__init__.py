"""The encoder, its branches and heads, and the model file."""
