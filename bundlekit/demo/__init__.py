"""A project to try bundlekit on, with generated exports of a made-up shop."""

from bundlekit.demo.project import create

__all__ = ["create"]
