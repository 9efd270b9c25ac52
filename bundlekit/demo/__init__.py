"""A project to try bundlekit on, with generated exports of a made-up shop."""
