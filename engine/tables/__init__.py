"""Reading users' layers and tables, and writing ours."""
