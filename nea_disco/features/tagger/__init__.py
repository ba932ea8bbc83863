"""A tagger in use: an essay's discourse elements, and the features that it gives a scorer."""
