"""What a question says, and how answers are saved, carried on and taken back."""

import re
from pathlib import Path

import pytest

import bundlekit as bk


@pytest.fixture
def asked(ads, report):
    ads.collect(*report(1, 14, Brand=100), name="first.csv")
    ads.collect(*report(8, 21, Brand=101), name="second.csv")
    return ads


def test_a_question_names_its_files_days_and_totals(asked):
    question = asked.question()
    assert question.files == ("first.csv", "second.csv")
    assert "both cover 2026-03-08 to 2026-03-14" in question.cause
    assert "first.csv has cost 700.00 and second.csv has cost 707.00" in question.cause
    assert question.answers[0].kind == "newer"
    assert all(answer.reach for answer in question.answers)
    assert [one.files for one in asked.bundle.questions()] == [question.files]


@pytest.mark.parametrize(("kind", "total"), [("newer", 2114), ("merge", 2114), ("older", 2107), ("both", 2814)])
def test_an_answer_gives_the_total_that_it_shows(asked, kind, total):
    (answer,) = (one for one in asked.answer(kind).answers if one.kind == kind)
    assert f"cost {total:,}.00" in answer.total
    assert asked.total() == total
    assert asked.stream.settings.overlap == ("newest" if kind == "newer" else None)


def test_an_answer_is_listed_and_can_be_taken_back(asked):
    asked.answer("newer")
    assert asked.total() == 2114
    assert asked.stream.answers()[["kind", "files"]].to_numpy().tolist() == [["newer", "first.csv, second.csv"]]

    asked.stream.take_back()
    assert asked.stream.answers().empty
    assert asked.stream.settings.overlap is None
    for rows in (asked.stream.table, asked.bundle.table):
        with pytest.raises(bk.Question):
            rows()
    asked.answer("both")
    assert asked.total() == 2814


def test_another_answer_to_the_same_question_replaces_the_first(asked):
    answers = {answer.kind: answer for answer in asked.answer("newer").answers}
    asked.bundle.answer(answers["both"])
    assert (asked.total(), asked.stream.settings.overlap, len(asked.stream.answers())) == (2814, None, 1)


def test_replaced_rows_are_counted_apart_from_duplicates(asked):
    asked.answer("newer")
    asked.stream.process()
    assert asked.stream.files()[["replaced", "duplicates"]].to_numpy().tolist() == [[7, 0], [0, 0]]
    assert "newer files replace 7 rows" in str(asked.bundle.fetch("2026-03-01", "2026-03-21"))


def test_accounts_that_are_named_on_collecting_need_no_question(ads, report):
    ads.stream.configure(overlap="newest")
    for first, last in ((1, 14), (8, 21)):
        for account in ("DE", "FR"):
            ads.collect(*report(first, last, Brand=10), name="report.csv", account=account)
    assert ads.total() == 420


def test_keep_still_asks_about_equal_rows(ads, report):
    ads.stream.configure(overlap="keep")
    ads.collect(*report(1, 14, Brand=10))
    ads.collect(*report(1, 14, Brand=3))
    assert ads.total() == 182
    ads.collect(*report(8, 21, Brand=10))
    ads.answer("newer")
    assert ads.total() == 210 + 42


def test_deleting_the_file_between_two_others_asks_about_those(ads, report):
    ads.stream.configure(overlap="newest")
    ads.collect(*report(1, 7, Brand=100), name="a.csv")
    ads.collect(*report(1, 7, Brand=104), name="b.csv")
    ads.collect(*report(1, 7, Brand=108), name="c.csv")
    assert ads.total() == 756
    with pytest.raises(bk.Question, match=r"Deleted b\.csv.*a\.csv and c\.csv"):
        ads.stream.delete("b.csv")
    ads.answer("newer")
    assert ads.total() == 756


@pytest.mark.parametrize("kind", ["newer", "older", "merge", "both"])
def test_the_manuals_worked_examples(ads, report, kind):
    manual = (Path(__file__).parents[2] / "docs" / "files.md").read_text()
    first, last, costs, total = re.search(rf"(\d+) to (\d+) March, (.*) \| `{kind}`.* \| ([\d,]+) ", manual).groups()
    ads.collect(*report(1, 14, Brand=100, Sale=10))
    ads.collect(*report(int(first), int(last), **dict(map(str.split, costs.split(", ")))))
    ads.answer(kind)
    assert f"{ads.total():,.0f}" == total
