"""Stations that help and check each other."""
