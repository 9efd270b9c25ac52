"""Works out from a file's values how it spells numbers and dates."""
