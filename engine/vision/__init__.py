"""From pixels to the outlines of joints."""
