"""Simulated beacon towers."""
