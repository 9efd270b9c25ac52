"""One reader per file format. Each hands over a table of text cells."""
