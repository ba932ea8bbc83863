"""From raw scores to scaled scores, grades and ranges."""
