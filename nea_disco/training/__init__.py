"""The one training loop, and what it trains: an encoder, a scorer or a tagger."""
