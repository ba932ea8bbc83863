"""Real essays printed to PDF in many layouts, and how well each reader gets them back."""
