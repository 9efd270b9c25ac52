"""What the panels need to know to guide a user, as plain values that need no widget."""
