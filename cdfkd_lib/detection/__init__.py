"""The CD-FKD study: detector, views, losses, training, metrics and rows."""
