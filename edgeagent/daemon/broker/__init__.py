"""The broker: the link, the login and the topics."""
