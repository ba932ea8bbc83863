"""Speed and memory, beside peers. docs/speed.md has the commands and the method."""
