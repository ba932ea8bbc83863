"""How the time and memory of every command, Python class and route grow with its input."""
