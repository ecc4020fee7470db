"""Qanat shafts simulated into real ground."""
