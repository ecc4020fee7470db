"""Raster in, features out. Imports no Qt, QGIS or torch."""
