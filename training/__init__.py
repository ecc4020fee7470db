"""Simulators, networks and recipes that produce the bundled weights."""
