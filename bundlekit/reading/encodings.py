"""Telling a text's encoding from its bytes."""

import codecs
import re
from itertools import islice
from typing import Final

WESTERN: Final = "cp1252"
_OTHERS: Final = "cp1250 cp1251 cp1253 cp1254 cp1255 cp1256 cp1257 iso8859-2 cp932 gb18030 big5 cp949 mac-roman cp850"
_BEYOND_ASCII: Final = re.compile(rb"[\x80-\xff]+")
_WORD: Final = re.compile(rb"[@-{}-\xff]+")
_IMPLAUSIBLE: Final = re.compile(r"[\ufffd\x80-\x9f]|[a-z]{2}[\u0370-\u06ff]|[\u0370-\u06ff][a-z]{2}")
"""A byte that the encoding lacks, or a word of two alphabets."""
_ASCII: Final = bytes(range(32, 127))
_STEP: Final = 4096
_SAMPLE_BYTES: Final = 2**18
_LEAD_OF_WESTERN: Final = 1.15
_CLEAR_LEAD: Final = 3
_LEAST_CONFIDENCE: Final = 0.04


def utf16(head: bytes) -> str | None:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return next((name for name, at in (("utf-16-le", 1), ("utf-16-be", 0)) if head[at:8:2] == bytes(4)), None)


def _first_beyond_ascii(chunk: bytes) -> int:
    return next(at for at in range(0, len(chunk), _STEP) if not chunk[at : at + _STEP].isascii())


def is_utf8(chunk: bytes) -> bool:
    """Go by the first letters beyond ASCII. Statistical detectors take a lone € or £ in UTF-8 for Windows-1252."""
    start = _first_beyond_ascii(chunk)
    runs = [match[0] for match in islice(_BEYOND_ASCII.finditer(chunk, start, start + 2 * _STEP), 9)]
    return chunk.startswith(codecs.BOM_UTF8) or 2 * sum(not run.decode(errors="ignore") for run in runs) <= len(runs)


def is_strictly_utf8(chunk: bytes) -> bool:
    """The chunk may end within a letter."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(chunk)
    except UnicodeError:
        return False
    return True


def is_eight_bit(encoding: str) -> bool:
    """Return whether an encoding writes ASCII as it is, and other letters with bytes beyond it that aren't UTF-8."""
    return not encoding.startswith(("utf", "iso2022", "hz")) and _ASCII.decode(encoding, "replace") == _ASCII.decode()


def likely_encodings(chunk: bytes) -> list[tuple[str, str]]:
    """Return the encodings that may fit text which is not UTF-8, each with a sample. Only one, if that is clear."""
    import chardet

    start = max(_first_beyond_ascii(chunk) - _STEP, 0)
    words = dict.fromkeys(word for word in _WORD.findall(chunk, start, start + _SAMPLE_BYTES) if not word.isascii())
    # The numbers and English names of an export would drown the few words that tell.
    sample = b" ".join(islice(words, 2000))
    readings: dict[str, tuple[str, float]] = {}
    for guess in chardet.detect_all(sample, ignore_threshold=True, include_encodings=[WESTERN, *_OTHERS.split()]):
        name = codecs.lookup(guess["encoding"] or WESTERN).name
        if not _IMPLAUSIBLE.search(text := sample.decode(name, "replace")):
            readings.setdefault(text, (name, guess["confidence"]))
    western = sample.decode(WESTERN, "replace")
    if not any(map(str.isalpha, re.sub(r"[\x00-\x7f]", "", western))) and not _splits_a_word(western):
        return [(WESTERN, western)]
    best, second, *_ = *(confidence for _, confidence in readings.values()), 0.0, 0.0
    if next(iter(readings), western) == western and best >= _LEAD_OF_WESTERN * second:
        return [(WESTERN, western)]
    if "\ufffd" not in western:
        readings.setdefault(western, (WESTERN, 0.0))
    ranked = [(WESTERN if text == western else name, text[:60]) for text, (name, _) in readings.items()]
    if best >= max(_CLEAR_LEAD * second, _LEAST_CONFIDENCE):
        return ranked[:1]
    return [each for place, each in enumerate(ranked) if place < 5 or each[0] == WESTERN]


def _splits_a_word(text: str) -> bool:
    """Return whether a symbol stands where a letter would, as in `Op³ata` or `£om¿a`, and unlike `m³` or `£5`."""
    return re.search(r"[^\x00-\x7f][A-Za-z]|[A-Za-z]{3}[^\x00-\x7f®™©]", text) is not None
