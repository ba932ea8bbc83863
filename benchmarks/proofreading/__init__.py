"""The proofreader's word lists, the training of its grammar head, and its accuracy."""
