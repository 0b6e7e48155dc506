"""Weather forecasts: reading them from files, messages and services, and what was known at each step."""
