"""A datastream's open questions, and the answers that were saved: saving one, listing them, and taking one back."""

from bundlekit.answering.answers import list_answers, save_answer, take_back
from bundlekit.answering.questions import open_questions

__all__ = ["list_answers", "open_questions", "save_answer", "take_back"]
