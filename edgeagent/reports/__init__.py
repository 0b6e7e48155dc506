"""Backtests, their scores and the report."""
