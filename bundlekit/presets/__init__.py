"""Ready-made settings for the exports of known platforms, and proposals for the rest."""

from bundlekit.presets.files import preset_names
from bundlekit.presets.fitting import recognise, with_preset
from bundlekit.presets.saving import save_preset

__all__ = ["preset_names", "recognise", "save_preset", "with_preset"]
