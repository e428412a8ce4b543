"""What decides about new people, and its file."""
