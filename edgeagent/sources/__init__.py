"""All that comes in: messages, files, the weather and Home Assistant."""
