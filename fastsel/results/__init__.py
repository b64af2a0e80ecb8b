"""What the selection functions return."""
