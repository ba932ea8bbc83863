"""Tables of every format, read as text under a header."""
