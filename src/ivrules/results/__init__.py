"""What the public calls return. Each result prints as a table and converts to a frame."""
