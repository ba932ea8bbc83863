"""Table 1 of Mim et al. (2019), from the corpora to its report."""
