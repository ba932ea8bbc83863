"""The model file. One HDF5 file holds all that decides a model's output, as arrays, strings and JSON; never as code."""
