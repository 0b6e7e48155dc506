"""Sentences, colours, charts and templates, for the page, the report and the terminal alike."""
