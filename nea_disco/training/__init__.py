"""The one training loop, and the jobs that run on it."""
