"""Ready-made settings for the exports of known platforms, and proposals for the rest."""

from bundlekit.presets.files import preset_names
from bundlekit.presets.fitting import recognise, with_preset
from bundlekit.presets.saving import save_preset
from bundlekit.presets.suggesting import Suggestion, suggest

__all__ = ["Suggestion", "preset_names", "recognise", "save_preset", "suggest", "with_preset"]
