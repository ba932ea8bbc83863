"""The detectors of genre and of stock sentences: their model-written texts, their training and their figures."""
