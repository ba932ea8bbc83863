"""From raw text to paragraphs, sentences, tokens and ids. No TensorFlow."""
