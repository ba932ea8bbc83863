"""What the workspace keeps in its database."""
