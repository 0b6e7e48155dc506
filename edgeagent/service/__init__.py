"""The daemon: its loop, MQTT, systemd, Home Assistant and HTTP."""
