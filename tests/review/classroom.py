"""A simulated class: honest students who choose among idioms, and some who copy.

In a template, `$name` is a variable that each student names, and `<slot>` is one of IDIOMS.
Earlier idioms are commoner, and a student tends to keep to a habit once it is formed.
"""

import random
import re
from dataclasses import dataclass, replace

from grader.results.record import (
    CheckResult,
    Detail,
    Outline,
    QuestionOutline,
    QuestionResult,
    Result,
    Text,
    Verdict,
)
from grader.roster import Student
from tests.gradebook.samples import hand_in

GIVEN = "import numpy as np\nxs = np.array([-1.0, 0, 1, 2, 3, 4])\nys = 2 * xs - 1"
QUESTIONS = {
    "shape": "SHAPE = <shape>",
    "mse": "def mse(m, c, xs, ys):\n<mse>",
    "d_m": "def D_m(m, c, xs, ys):\n<d_m>",
    "descend": "def descend(m, c, rate, steps):\n    $past = <empty>\n    for <count>:\n"
    "<step>\n<keep><debug>\n    return m, c, <array>",
    "knn": "def knn_predict(X, y, queries, k):\n    $out = <empty>\n<each>\n<distances>\n"
    "<nearest><debug>\n<vote>\n    return <result>",
    "stump": "def best_threshold(x, y):\n    $cuts = <cuts>\n<search>",
    "plot": "<figure>\nplt.plot(<curve><style>)\n<labels>\n<finish>",
}
IDIOMS = {
    "shape": ["[1]", "(1,)"],
    "line": ["m * xs + c", "xs * m + c", "c + m * xs", "np.multiply(m, xs) + c"],
    "gap": ["(ys - (<line>))", "(ys - m * xs - c)", "-(<line> - ys)", "np.subtract(ys, <line>)"],
    "n": ["len(xs)", "len(ys)", "xs.shape[0]", "xs.size", "float(len(xs))"],
    "mse": [
        "    return np.mean(<gap> ** 2)",
        "    $err = <gap>\n    return np.sum($err ** 2) / <n>",
        "    $guess = <line>\n    return np.square(ys - $guess).mean()",
        "    $total = 0\n    for $i in range(<n>):\n"
        "        $total += (ys[$i] - (m * xs[$i] + c)) ** 2\n    return $total / <n>",
        "    $err = <gap>\n    return np.dot($err, $err) / <n>",
    ],
    "d_m": [
        "    return -2 * np.mean(xs * <gap>)",
        "    $n = <n>\n    return (-2 / $n) * sum(xs * <gap>)",
        "    $guess = <line>\n    return -2 * np.dot(xs, ys - $guess) / <n>",
        "    $total = 0\n    for $a, $b in zip(xs, ys):\n"
        "        $total = $total + $a * ($b - (m * $a + c))\n    return -2 * $total / <n>",
        "    return -2 * np.mean(xs * <gap> ** 2)",
    ],
    "empty": ["[]", "list()"],
    "count": ["_ in range(steps)", "$i in range(0, steps)", "$i in range(1, steps + 1)"],
    "step": [
        "        m, c = m - rate * D_m(m, c, xs, ys), c - rate * D_c(m, c, xs, ys)",
        "        $a = D_m(m, c, xs, ys)\n        $b = D_c(m, c, xs, ys)\n<update>",
        "        $a, $b = D_m(m, c, xs, ys), D_c(m, c, xs, ys)\n<update>",
        "        $a = m - rate * D_m(m, c, xs, ys)\n"
        "        c = c - rate * D_c(m, c, xs, ys)\n        m = $a",
    ],
    "update": [
        "        m -= rate * $a\n        c -= rate * $b",
        "        m = m - rate * $a\n        c = c - rate * $b",
        "        m += -$a * rate\n        c += -$b * rate",
    ],
    "keep": [
        "        $past.append(mse(m, c, xs, ys))",
        "        $err = mse(m, c, xs, ys)\n        $past.append($err)",
        "        $past += [np.mean(<gap> ** 2)]",
    ],
    "array": ["$past", "np.array($past)", "np.asarray($past, dtype=float)"],
    "debug": [
        "",
        "\n        print('at', $i)",
        "\n        if $i % <number> == 0:\n            print('step', $i, 'of', <n>)",
        "\n        assert $i < <number>, 'too many'",
    ],
    "number": ["10", "100", "50", "20", "5", "25", "1000", "200", "12", "8", "15", "30"],
    "each": [
        "    for $q in queries:",
        "    for $i in range(len(queries)):\n        $q = queries[$i]",
        "    for $i, $q in enumerate(queries):",
        "    for $i in range(queries.shape[0]):\n        $q = queries[$i, :]",
    ],
    "distances": [
        "        $far = np.linalg.norm(X - $q, axis=1)",
        "        $far = np.sqrt(np.sum((X - $q) ** 2, axis=1))",
        "        $far = [<distance> for $row in X]",
        "        $far = <empty>\n        for $row in X:\n            $far.append(<distance>)",
        "        $far = np.zeros(len(X))\n        for $j in range(len(X)):\n"
        "            $row = X[$j]\n            $far[$j] = <distance>",
    ],
    "distance": [
        "distance($row, $q)",
        "np.sqrt((($row - $q) ** 2).sum())",
        "math.dist($q, $row)",
        "sum(($a - $b) ** 2 for $a, $b in zip($row, $q)) ** 0.5",
    ],
    "nearest": [
        "        $near = y[np.argsort($far)[:k]]",
        "        $order = np.argsort($far)\n        $near = [y[$j] for $j in $order[:k]]",
        "        $near = [$b for $a, $b in sorted(zip($far, y))[0:k]]",
        "        $order = sorted(range(len($far)), key=lambda $j: $far[$j])\n"
        "        $near = np.take(y, $order[:k])",
        "        $near = y[np.argpartition($far, k - 1)[:k]]",
    ],
    "vote": [
        "        $out.append(Counter($near).most_common(1)[0][0])",
        "        $out.append(np.bincount($near).argmax())",
        "        $a, $b = np.unique($near, return_counts=True)\n"
        "        $out.append($a[np.argmax($b)])",
        "        $out.append(max(set($near), key=list($near).count))",
        "        $tally = {}\n        for $a in $near:\n"
        "            $tally[$a] = $tally.get($a, 0) + 1\n"
        "        $out.append(max($tally, key=$tally.get))",
    ],
    "result": ["np.array($out)", "$out", "np.asarray($out)"],
    "cuts": [
        "np.unique(x)",
        "np.linspace(x.min(), x.max(), <number>)",
        "sorted(set(x))",
        "(np.sort(x)[1:] + np.sort(x)[:-1]) / 2",
        "np.arange(min(x), max(x), 1 / <number>)",
    ],
    "wrong": [
        "np.mean((x > $t) != y)",
        "np.sum((x >= $t) != y) / len(y)",
        "1 - np.mean(np.where(x > $t, 1, 0) == y)",
        "np.count_nonzero((x > $t).astype(int) - y)",
        "sum(int($a > $t) != $b for $a, $b in zip(x, y))",
    ],
    "worst": ["float('inf')", "np.inf", "1", "len(y) + 1", "<number>"],
    "search": [
        "    $errs = [<wrong> for $t in $cuts]\n    return $cuts[np.argmin($errs)]",
        "    $best = None\n    $least = <worst>\n    for $t in $cuts:\n        $err = <wrong>\n"
        "        if $err < $least:\n            $least = $err\n            $best = $t\n"
        "    return $best",
        "    return min($cuts, key=lambda $t: <wrong>)",
        "    $errs = <empty>\n    for $t in $cuts:\n        $errs.append(<wrong>)\n"
        "    return $cuts[$errs.index(min($errs))]",
    ],
    "figure": ["plt.figure()", "plt.figure(figsize=(<number>, <number>))", "plt.clf()"],
    "curve": ["history", "range(len(history)), history", "np.arange(<number>), history"],
    "style": ["", ", label='loss'", ", 'r-'", ", color='k', linewidth=<number>", ", marker='o'"],
    "labels": [
        "plt.xlabel('step')\nplt.ylabel('loss')",
        "plt.title('Loss')\nplt.xlabel('step')\nplt.ylabel('loss')",
        "plt.xlabel('step', fontsize=<number>)\nplt.ylabel('MSE', fontsize=<number>)",
        "plt.gca().set(xlabel='step', ylabel='loss')",
    ],
    "finish": ["plt.show()", "plt.legend()", "plt.grid(True)\nplt.show()", "plt.yscale('log')"],
}
DISGUISES = ("verbatim", "renamed", "padded", "half")
_SLOT = re.compile(r"<([a-z_]+)>")


def _expand(template, choose):
    return _SLOT.sub(lambda slot: _expand(choose(slot[1]), choose), template)


def _named(template, suffix):
    return re.sub(r"\$(\w+)", rf"\g<1>{suffix}", template)


TEXTBOOK = {
    name: _named(_expand(template, lambda slot: IDIOMS[slot][0]), "")
    for name, template in QUESTIONS.items()
}
OUTLINE = Outline(
    "hw",
    "Learning from data",
    tuple(
        QuestionOutline(name, name.title(), 4, False, reference=(Text("code", source),))
        for name, source in TEXTBOOK.items()
    ),
    (GIVEN, *(f"{text.splitlines()[0]}\n    ..." for text in TEXTBOOK.values() if "def " in text)),
)


@dataclass
class Classroom:
    answers: dict[str, dict[str, str]]  # code by student and question
    copies: dict[tuple[str, str], str]  # the disguise, by source and copier

    def submissions(self):
        return {
            who: tuple(Text("code", source) for source in (GIVEN, *answers.values()))
            for who, answers in self.answers.items()
        }


def _honest(rng):
    habits = {}

    def choose(slot):
        if slot not in habits or rng.random() < 0.3:
            weights = [1 / rank for rank in range(1, len(IDIOMS[slot]) + 1)]
            (habits[slot],) = rng.choices(IDIOMS[slot], weights)
        return habits[slot]

    return {name: _expand(template, choose) for name, template in QUESTIONS.items()}


def _disguised(template, disguise, rng):
    lines = []
    for line in template.split("\n"):
        if disguise == "padded" and line.startswith(" ") and rng.random() < 0.25:
            lines.append(re.match(" *", line)[0] + rng.choice(["$spare = 0", "print('here')"]))
        lines.append(line + rng.choice(["", "  # my own idea", "\n"]))
    return "\n".join(lines)


def simulate(size, copiers, seed):
    """The last `copiers` students each copy from a different one of the first."""
    rng = random.Random(seed)
    ids = [f"s{number:04}" for number in range(size)]
    templates = {who: _honest(rng) for who in ids}
    suffixes = {who: rng.choice(["", "", "_", "_1", "_val", "2"]) for who in ids}
    copies = {}
    for number, (source, copier) in enumerate(zip(ids, ids[size - copiers :], strict=False)):
        disguise = copies[source, copier] = DISGUISES[number % len(DISGUISES)]
        if disguise == "verbatim":
            templates[copier], suffixes[copier] = templates[source], suffixes[source]
            continue
        suffixes[copier] = "_mine"
        for name in rng.sample(list(QUESTIONS), 4) if disguise == "half" else QUESTIONS:
            templates[copier][name] = _disguised(templates[source][name], disguise, rng)
    answers = {
        who: {name: _named(template, suffixes[who]) for name, template in templates[who].items()}
        for who in ids
    }
    return Classroom(answers, copies)


REASONS = [
    "With k = 26 every point votes, so the larger class always wins.",
    "It over-fits.",
    "All 26 people are neighbours, and $16 > 10$, so the answer is always *rugby*.",
    "The boundary gets smoother as k grows.",
]
FULL_OUTLINE = replace(
    OUTLINE,
    questions=(
        *OUTLINE.questions,
        QuestionOutline(
            "why",
            "What happens at k = 26?",
            4,
            True,
            prompt=(Text("markdown", "Explain what the classifier does when `k = 26`."),),
            reference=(Text("markdown", REASONS[0]),),
        ),
    ),
)


def record_class(book, classroom, seed=0):
    """Puts the class in the gradebook with invented results, and with a written answer each."""
    rng = random.Random(seed)
    book.save_outline(FULL_OUTLINE)
    for who, cells in classroom.submissions().items():
        questions = [
            _invented(name, source, rng) for name, source in classroom.answers[who].items()
        ]
        words = rng.choice(REASONS) + rng.choice(["", f" I tried {rng.randrange(9999)} queries."])
        prose = (Text("markdown", words),)
        questions.append(
            QuestionResult("why", "Why", Verdict.NEEDS_MARKING, 0, 4, True, answer=prose)
        )
        result = Result("hw", tuple(questions), cells=cells + prose)
        hand_in(book, Student(who, f"Student {who}"), result, data=repr(cells).encode())


def _invented(name, source, rng):
    got = rng.choice([3] * 12 + [-3, -3, 18, 1.5, round(rng.random(), 3)])
    verdict, score = (Verdict.CORRECT, 4) if got == 3 else (Verdict.WRONG, 0)
    detail = None if score else Detail("The result is not the expected one.", str(got), "3")
    check = CheckResult("value", "On six points", verdict, score, 4, detail=detail)
    answer = (Text("code", source),)
    return QuestionResult(
        name, name, verdict, score, 4, checks=(check,), answer=answer, values_digest=str(got)
    )
