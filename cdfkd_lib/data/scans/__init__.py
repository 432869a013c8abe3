"""LiDAR scans with their boxes and cameras, and the objects cut from them."""
