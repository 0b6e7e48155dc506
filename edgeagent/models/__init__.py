"""The papers' algorithms, on plain arrays."""
