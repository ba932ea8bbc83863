"""Ways to spoil an essay, or to try for a higher score without writing a better one."""
