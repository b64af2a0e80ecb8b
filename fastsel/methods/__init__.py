"""The selection functions."""
