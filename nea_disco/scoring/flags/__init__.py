"""Reasons for a person to read an essay."""
