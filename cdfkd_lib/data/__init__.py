"""Readers and the built-in street scenes."""
