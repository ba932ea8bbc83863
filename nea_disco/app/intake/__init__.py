"""From the files that a teacher drops in to the drafts of known students."""
