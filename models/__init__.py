"""The networks, the scenes they learn from, their training, and the shipped weights."""
