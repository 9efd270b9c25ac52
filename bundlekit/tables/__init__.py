"""Tables: keeps each one equal to what its Complete files give, in order, under the current settings."""
