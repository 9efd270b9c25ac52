"""The one grammar of numbers, the one of dates, the one table of zones, and the frames that hold such values."""
