"""What is known of the essays beside their text: scores, scales, spans, folds, prompts and writers."""
