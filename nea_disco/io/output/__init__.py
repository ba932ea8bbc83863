"""Writing results, so that nothing of the user's is lost."""
