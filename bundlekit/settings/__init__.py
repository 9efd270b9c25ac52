"""The project file: its models, its checks, and edits that keep its comments."""
