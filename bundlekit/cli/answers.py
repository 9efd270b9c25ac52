"""The command for questions and their answers."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bundlekit.cli.app import HERE, Folder, Json, command, named, open_project, show, show_table
from bundlekit.errors import Question, UsageError
from bundlekit.guidance import shell
from bundlekit.guidance.questions import (
    chosen_answer,
    chosen_question,
    question_for_a_shell,
    question_id,
    setting_answer,
)
from bundlekit.guidance.wording import consequences

if TYPE_CHECKING:
    from bundlekit.datastream import Datastream


@command("Every day")
def answer(
    name: Annotated[str | None, typer.Argument(metavar="[DATASTREAM]", help="None: show all open questions.")] = None,
    choice: Annotated[str | None, typer.Argument(metavar="[ANSWER]", help="Its kind, as in newer, or number.")] = None,
    question: Annotated[str | None, typer.Option(metavar="ID", help="Which question, if several are open.")] = None,
    review: Annotated[bool, typer.Option("--review", help="Also the overlaps that 0.1.0 settled unasked.")] = False,
    setting: Annotated[
        str | None, typer.Option("--set", metavar="SETTING=VALUE", help="Answer about a file that wasn't stored.")
    ] = None,
    saved: Annotated[bool, typer.Option("--list", help="List the saved answers.")] = False,
    take_back: Annotated[int | None, typer.Option(metavar="ID", help="Forget a saved answer.")] = None,
    folder: Folder = HERE,
    as_json: Json = False,
) -> None:
    """Show the open questions, answer one, list the saved answers, or take one back."""
    project, jobs = open_project(folder), sum((choice is not None, setting is not None, saved, take_back is not None))
    if jobs > 1:
        raise UsageError("Give only one of an answer, --set, --list and --take-back.")
    if name is None and jobs:
        raise UsageError("Name the datastream whose answers you mean.")
    if name is None or not jobs:
        names = [name] if name else [one for one, stream in project.settings.datastreams.items() if not stream.bundle]
        questions = [found for one in names for found in project[one].questions(review=review)]
        show([_plain(one) for one in questions], as_json, _worded(questions, questions, folder, review))
    elif saved:
        show_table(project[name].answers(), as_json, f"{name} has no saved answers.")
    elif take_back is not None:
        _show_outcome(project[name].take_back(take_back), f"Took back answer {take_back}.", folder, review, as_json)
    else:
        stream = project[name]
        if choice is None:
            given = setting_answer(setting or "")
        else:
            asked = chosen_question(stream.questions(review=review), question, name)
            given, stream = chosen_answer(asked, choice), project[asked.datastream or name]
        done = f"Saved: {given.label}. {consequences(given)}".strip()
        _show_outcome(stream.answer(given), done, folder, review, as_json)


def _show_outcome(stream: "Datastream", done: str, folder: Path, review: bool, as_json: bool) -> None:
    questions = stream.questions(review=review)
    if questions:
        rest = _worded(questions[:1], questions, folder, review)
        after = f"\n{'Open now' if len(questions) == 1 else f'The first of {len(questions)} open questions'}:\n{rest}"
    else:
        update = shell.command(named(folder), "update")
        after = f"{stream.name} has no open question. Bring the tables up to date: `{update}`."
    show({"message": done, "questions": [_plain(one) for one in questions]}, as_json, f"{done}\n{after}")


def _worded(shown: Sequence[Question], questions: Sequence[Question], folder: Path, review: bool) -> str:
    texts = (question_for_a_shell(one, questions, named(folder), review=review) for one in shown)
    return "\n\n".join(texts) or "No question is open."


def _plain(question: Question) -> dict[str, object]:
    return {"id": question_id(question), **question.to_dict()}
