"""Simulated Roman mines, water channels and crossroads."""
