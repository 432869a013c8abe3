"""Notebook 07: views of LiDAR scans and of their objects."""
