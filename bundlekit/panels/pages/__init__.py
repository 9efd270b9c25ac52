"""The content of each panel: what it shows, and which call of the API each control makes."""
