"""Records what a run's results were made from, and replays and compares them."""
