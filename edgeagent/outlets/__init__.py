"""Where results go: MQTT, Home Assistant and the page."""
