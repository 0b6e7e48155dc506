"""The two clocks, which give each reading its time and close the steps."""
