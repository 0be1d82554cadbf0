"""A whole survey: its units of work, run here or on a cluster."""
