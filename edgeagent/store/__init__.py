"""The state folder: history in SQLite, and checkpoints beside it."""
