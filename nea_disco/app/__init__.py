"""The web app for teachers, and the HTTP service for platforms."""
