"""A whole term, photographs and PDFs, and a contest, through the commands and pages."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median

import httpx
import numpy as np
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image

from benchmarks.homework import ORDINARY
from benchmarks.ours import GRADER, Ours, measure
from grader.review.groups import alias
from grader.review.shared import NAME_COOKIE
from tests.review.serving import serving
from tests.support import Sample

_RULES = (
    "[late]\npercent_per_day = 10\nfree_days = 3\n[categories]\nhw = {share = 1, drop_lowest = 1}\n"
)
_WRITE_UP = """import grader
# ---
q = grader.question("derivation", manual=True, files=["derivation.jpg"])
# ---
q = grader.question("report", manual=True, files=["report.pdf"])
"""
_CONTEST = """import grader, numpy as np
# ---
q = grader.question("contest", points=4, files=["guesses.csv"])

@q.check(hidden=True, tiers={0.7: 0.5, 0.9: 1})
def held_out():
    return np.loadtxt("guesses.csv")

@held_out.judge
def accuracy(got, expected):
    return (got == expected).mean()
"""


def term(root: Path) -> Iterator[str]:
    names = [f"hw{n:02}" for n in range(1, 13)]
    own = (f'[assignments.{name}]\ncategory = "hw"\ndue = 2030-{name[2:]}-01\n' for name in names)
    (root / "course.toml").write_text('timezone = "UTC"\n' + _RULES + "".join(own))
    for name in names:
        ours = Ours(root, replace(ORDINARY, programs=30), name=name)
        ours.grade(300)
    size = sum(path.stat().st_size for path in root.glob("gradebook*")) / 2**20
    yield f"A term of 12 assignments and 300 students, in a gradebook of {size:.0f} MB"
    for command in (
        "status",
        "export --to csv",
        "export hw12 --to csv",
        "grade hw12",
        "override hw01 s1 mse --score 1 --why appeal",
    ):
        yield f"  grader {command}: {ours.run(*command.split()).seconds:.1f} s"


def handed_in(root: Path) -> Iterator[str]:
    sample = Sample.make(root, _WRITE_UP).build()
    for size, students in ((3, range(3)), (60, range(3, 63))):
        folder = root / f"class of {size}"
        for n in students:
            _write_up(folder / f"s{n}", n)
        seconds = measure(GRADER, "grade", sample.name, folder, cwd=root).seconds
        yield f"{size} students with a 12-megapixel photograph and a 6-page PDF: {seconds:.1f} s"
    with serving(root) as address, httpx.Client(timeout=120, trust_env=False) as client:
        client.base_url = address.partition("?")[0]
        client.cookies[NAME_COOKIE] = "Tam"
        client.get(address)
        for question in ("derivation", "report"):
            asked = {"assignment": "hw", "question": question}
            pages = [
                client.get("/question", params=asked | {"at": alias("hw", f"s{n}")})
                for n in range(15)
            ]
            first = (re.findall(r'<img [^>]*src="(/[^"]+)', page.text)[0] for page in pages)
            pictures = [client.get(client.base_url.join(html.unescape(src))) for src in first]
            yield f"  marking the {question}: {_ms(pages)}; its first picture: {_ms(pictures)}"


def contest(root: Path) -> Iterator[str]:
    labels = np.random.default_rng(0).integers(0, 10, 10_000)
    sample = Sample.make(root, _CONTEST, files={"guesses.csv": "\n".join(map(str, labels))}).build()
    for n in range(300):
        (sample.submissions / f"s{n}").mkdir(parents=True)
        right = np.random.default_rng(n).random(len(labels)) < 0.6 + n / 750
        np.savetxt(sample.submissions / f"s{n}/guesses.csv", labels * right, "%d")
    seconds = measure(GRADER, "grade", sample.name, sample.submissions, cwd=root).seconds
    board = measure(GRADER, "export", sample.name, "--to", "leaderboard", cwd=root).seconds
    yield f"300 entries of 10,000 predictions: {seconds:.1f} s; leaderboard {board:.1f} s"


def _write_up(folder: Path, seed: int) -> None:
    folder.mkdir(parents=True)
    rng = np.random.default_rng(seed)
    grain = Image.fromarray(rng.integers(150, 255, (750, 1000, 3), np.uint8))
    grain.resize((4000, 3000)).save(folder / "derivation.jpg", quality=90)
    with PdfPages(folder / "report.pdf") as pdf:
        for _ in range(6):
            (figure := Figure((8.3, 11.7))).add_subplot().plot(rng.random(200))
            pdf.savefig(figure)


def _ms(replies: list[httpx.Response]) -> str:
    seconds = median(reply.raise_for_status().elapsed.total_seconds() for reply in replies)
    return f"{1000 * seconds:.0f} ms"
