"""NEA (Taghipour and Ng 2016): its files, tokens, networks and outputs."""
