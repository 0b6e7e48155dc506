"""How the air was over a month or a year."""
