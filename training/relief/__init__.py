"""The terrain simulator: mounds, field systems and their look-alikes, at 1 m a pixel."""
