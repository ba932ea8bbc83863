"""From features to Predictions: the head and its fit, the attacks, calibration and flags. No TensorFlow."""
