"""Bridge decks painted from exact geometry, so that every label is known. Needs no torch."""
