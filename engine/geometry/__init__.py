"""Lengths on the ground, and gaps from polygons."""
