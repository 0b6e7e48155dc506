"""What a forecast means for a person, as values: the outlook, the alert, airing and the glance."""
