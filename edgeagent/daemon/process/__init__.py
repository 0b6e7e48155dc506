"""The daemon as a process: its logs, memory and systemd."""
