"""A scorer's figures broken down by rater, by group of writers and by period."""
