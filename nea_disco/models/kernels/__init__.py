"""The CPU's LSTM: its loops, compiled by Numba, as an operation of TensorFlow's."""

from nea_disco.errors import needed_for

with needed_for("Running the encoder in Keras", "Do it on another computer, and copy the result here."):
    import numba  # noqa: F401 - the modules here can now count on it
