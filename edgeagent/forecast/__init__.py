"""From steps to forecasts, without I/O."""
