import re
from dataclasses import replace

import pytest
from axe_playwright_python.sync_playwright import Axe

from grader.cli.export import Format, export
from grader.errors import GraderError
from grader.gradebook import Gradebook, Mark
from grader.reports import leaderboard_page
from grader.results.record import CheckResult, Metric, QuestionResult, Result, Verdict
from grader.results.tiers import Tiers
from grader.roster import Student
from tests.gradebook.samples import TA, course_with, hand_in, outline
from tests.reports.samples import reading

LOSS = Metric("code", "loss", "Test loss", Tiers.of({0.5: 0.5, 0.2: 1}))
OUTLINE = replace(outline(code=6), metrics=(LOSS,))


def enter(book, who, loss, rule=Verdict.CORRECT, **more):
    checks = (
        CheckResult("loss", "Test loss", Verdict.CORRECT, 6, 6, metric=loss),
        CheckResult("rule", "Rule", rule, 0, 0, required=True),
    )
    question = QuestionResult("code", "Code", Verdict.CORRECT, 6, 6, checks=checks)
    hand_in(book, who, Result("hw", (question,)), **more)


@pytest.fixture
def contest(tmp_path):
    with Gradebook.open(course_with(tmp_path)) as book:
        book.save_outline(OUTLINE)
        yield book


def aliases(book):
    return re.findall(r"<code>(.*?)</code>", leaderboard_page(book, "hw"))


def test_who_is_ranked(contest):
    for who, loss in {
        "a": 0.3,
        "b": 0.1,
        "c": 0.3,
        "d": 0.4,
        "no": None,
        "ill": 0,
        "copied": 0,
    }.items():
        enter(contest, who, loss)
    enter(contest, "rule", 0, Verdict.WRONG)
    for who in ("t1", "t2"):
        enter(contest, Student(who, f"Team {who}"), 0.2, lms={"team": "Blue"})
    contest.enrol("hw", Student("absent"), {})
    contest.excuse("hw", "ill", True, TA)
    contest.set_marks("hw", "code", {"copied": Mark(0), "d": Mark(5)}, TA)
    assert reading(leaderboard_page(contest, "hw", with_names=True)).endswith(
        "Lower is better. 0.2 or less earns 100% of its points; 0.5 or less earns 50%. "
        "Rank Name Result 1 b 0.1 2 Team t1, Team t2 0.2 3 a 0.3 3 c 0.3 5 d 0.4"
    )
    assert len(aliases(contest)) == 5


def test_aliases_last_and_tell_nothing(contest, tmp_path_factory):
    with Gradebook.open(course_with(tmp_path_factory.mktemp("twin"))) as twin:
        twin.save_outline(OUTLINE)
        for number in range(12):
            enter(contest, f"s{number}", 0.1)
            enter(twin, f"s{number}", 0.1)
        first = aliases(contest)
        assert set(first).isdisjoint(aliases(twin))
    assert first == sorted(set(first))
    contest.save_outline(OUTLINE)
    enter(contest, "s0", 0.1, data=b"again")
    assert aliases(contest) == first


def test_the_command(contest, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    export(Format.LEADERBOARD, "hw", names=True)
    assert "It names students." in capsys.readouterr().out
    assert "Nobody has a result yet." in (tmp_path / "hw-leaderboard-named.html").read_text()
    contest.save_outline(outline("plain"))
    for told, to, options in [
        ("no metric to rank by", Format.LEADERBOARD, {"name": "plain"}),
        ("Give its NAME", Format.LEADERBOARD, {}),
        ("only --output and --names", Format.LEADERBOARD, {"name": "hw", "column": "x"}),
        ("only for --to leaderboard", Format.CSV, {"names": True}),
    ]:
        with pytest.raises(GraderError, match=told):
            export(to, **options)


def test_it_is_accessible_and_inert_on_a_phone(contest, browser):
    enter(contest, Student("x", "<marquee>" + "w" * 200), 0.123456)
    with browser.new_context(offline=True, viewport={"width": 360, "height": 800}) as context:
        page = context.new_page()
        page.set_content(leaderboard_page(contest, "hw", with_names=True))
        assert not page.locator("marquee").count()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        found = Axe().run(page)
        assert found.violations_count == 0, found.generate_report()
