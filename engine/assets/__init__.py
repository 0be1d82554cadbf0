"""Joints on their bridges: matching, the forecast and the history."""
