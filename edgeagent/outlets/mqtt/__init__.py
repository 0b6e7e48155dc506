"""The topics that the agent publishes on, and their payloads."""
