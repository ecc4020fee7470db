"""Terrain: relief views, and reading heights."""
