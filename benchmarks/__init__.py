"""Speed and memory, beside peers. docs/results.md has the commands and the method."""
