"""The layers of a trained network, in NumPy and on ONNX Runtime."""
