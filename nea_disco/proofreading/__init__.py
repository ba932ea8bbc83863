"""Mistakes in an essay's language: finding them, and choosing which to show."""
