"""Other programs' command lines, run on our code."""
