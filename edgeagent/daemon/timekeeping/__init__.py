"""How time passes for the stations. The wiring takes one timekeeper, by the clock that runs."""
