"""The safeguarding screen's model-written passages, its training, and its accuracy."""
