"""From Predictions to what a writer should do next."""
