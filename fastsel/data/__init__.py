"""From the user's table to a Design."""
