"""What an owner does once: discover, doctor, install, remove."""
