"""Notices, sent through Apprise. This is the only importer of it."""
