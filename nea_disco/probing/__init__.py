"""Looking inside a trained model: `probe` for a corpus, and `explain` for one essay."""
