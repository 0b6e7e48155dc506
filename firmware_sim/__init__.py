"""Simulated air-quality devices."""
