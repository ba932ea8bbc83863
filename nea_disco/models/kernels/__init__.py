"""The CPU's LSTM: its loops, compiled by Numba, as an operation of TensorFlow's."""
