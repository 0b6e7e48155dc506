"""From MQTT messages to readings. The file reader shares the names, units and privacy marks here."""
