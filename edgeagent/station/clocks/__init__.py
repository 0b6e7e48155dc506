"""The two clocks, which give each reading its time."""
