"""From messages and files to readings."""
