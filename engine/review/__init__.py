"""Judging detections: decisions, queues, accuracy and known sites."""
