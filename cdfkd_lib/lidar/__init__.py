"""Image-to-LiDAR distillation: an image teacher trains a point-cloud classifier."""
