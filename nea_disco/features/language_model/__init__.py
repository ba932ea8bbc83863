"""A frozen public language model: its files, its graph in int8, and the states that it gives an essay."""
