"""The run store, checkpoints, progress, device and precision."""
