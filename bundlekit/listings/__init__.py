"""What a project and its datastreams hold, as tables for people."""
