"""What is asked of Home Assistant and its Supervisor over HTTP. Every call here blocks."""
