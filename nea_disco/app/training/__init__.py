"""A teacher's own scorer: its criteria, its training and its verdict."""
