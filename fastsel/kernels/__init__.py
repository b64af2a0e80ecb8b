"""Compiled routines. They take and return arrays, and know nothing of names, frames or threads."""
