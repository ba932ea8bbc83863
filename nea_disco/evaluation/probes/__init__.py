"""What a trained model knows, and how it stands up to attacks."""
