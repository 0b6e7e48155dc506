"""Each station as a Home Assistant device."""
