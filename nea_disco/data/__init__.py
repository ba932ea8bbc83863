"""A corpus as flat arrays, and from them batches, negative samples and injected errors."""
