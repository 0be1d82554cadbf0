"""The network that places the edges, and its training."""
