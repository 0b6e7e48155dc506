"""What a forecast means for a day's plans: how likely bad air is, when, and which hours are clean."""
