"""What one call works with, and the hooks that let a notebook run record it."""
