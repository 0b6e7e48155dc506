"""History and checkpoints in SQLite."""
