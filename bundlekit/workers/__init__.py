"""Runs the steps of a job side by side, on this machine or on a cluster."""
