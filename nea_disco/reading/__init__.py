"""Users' files in: tables and documents of any kind, as essays, prompts and scores."""
