"""From readings to hourly steps, and the health of their sensor."""
