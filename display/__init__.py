"""What the map, the review panel and the report show alike. Like `schema`, it uses only the standard library."""
