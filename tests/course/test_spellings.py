"""Answers as learners write them. The notebooks' own variants cover the others."""

from textwrap import dedent, indent

import numpy as np
import pytest

from grader.assignment.folder import reference_files
from grader.grading.student import grade_notebook
from grader.grading.tries import HandedIn, Tries
from grader.planning.named_answers import Work
from grader.results.record import Verdict
from grader.values import to_python
from tests.course.bundled import COURSE, assignment, solved, solved_modules

pytestmark = pytest.mark.xdist_group("bundled course")


@pytest.fixture
def grade(built):
    """The results, by question, of a solved stub with some cells or files replaced.

    Naming the `only` questions that matter is quicker, but leaves out follow-through.
    """

    def results(name, answers, *only):
        [key] = built(name).keys
        texts = {home: dedent(text).strip() for home, text in answers.items()}
        files = reference_files(assignment(name))
        files |= {path: text.encode() for path, text in texts.items() if path in files}
        work = HandedIn(Work(solved(name, texts), files))
        if only:
            return {n: best.result for n, best in Tries(key.examiner, work, only).best.items()}
        return {result.name: result for result in grade_notebook(key.examiner, work).questions}

    return results


def lost(results):
    """The questions that did not earn all of their automatic marks."""
    return {n: r for n, r in results.items() if not r.manual and r.verdict is not Verdict.CORRECT}


def said(result):
    details = (check.detail.reason for check in result.checks if check.detail)
    return " ".join([result.hint, result.note, *details])


@pytest.mark.parametrize(
    ("name", "question", "check", "fact"),
    [
        ("loss", "guesses", "three_guesses", [55 / 6, 31 / 6, 0]),
        ("gradient_descent", "d_m", "d_m_at_a_steep_line", 31 / 3),
        ("gradient_descent", "d_c", "d_c_at_a_steep_line", 5),
        ("first_network", "training", "prediction_at_ten", [19]),
        ("knn", "distance", "to_a_dancer", 18.03),
    ],
)
def test_the_key_agrees_with_values_worked_out_by_hand(built, name, question, check, fact):
    [key] = built(name).keys
    [value] = key.keys[question].expected[check].values
    tolerance = 0.5 if name == "first_network" else 0.005
    assert np.ravel(to_python(value)) == pytest.approx(np.ravel(fact), abs=tolerance)


def test_the_newcomer_changes_group_with_k_as_the_model_answer_says(grade):
    [table] = grade("knn", {})["choosing_k"].outputs
    assert table.data.split()[3::4] == ["ballet", "rugby", "ballet", "rugby"]


def test_right_first_network(grade):
    answers = {
        "settings-answer": "SHAPE = (1,)\nLOSS = tf.keras.losses.MSE",
        "results-answer": "final_loss = model.evaluate(xs, ys)\n"
        "prediction = model.predict(np.array([10.0]))[0]",
    }
    assert lost(grade("first_network", answers, "shape_and_loss", "training")) == {}


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ("SHAPE = [1] #YOUR CODE HERE#\nLOSS = 'mse' #YOUR CODE HERE#", ""),
        ("Shape = [1]\nLOSS = 'mse'", "Did you mean `SHAPE`?"),
        ("SHAPE = #YOUR CODE HERE#\nLOSS = 'mse'", "SyntaxError"),
    ],
)
def test_shape_and_loss(grade, settings, advice):
    failed = lost(grade("first_network", {"settings-answer": settings}, "shape_and_loss"))
    assert [advice in said(result) for result in failed.values()] == [True] * bool(advice)


def test_training_on_the_wrong_loss_costs_marks_once(grade):
    failed = lost(grade("first_network", {"settings-answer": "SHAPE = (1,)\nLOSS = 'mae'"}))
    assert list(failed) == ["shape_and_loss"]
    assert "mean absolute error" in said(failed["shape_and_loss"])


def gradients(body):
    """Both derivatives from one text, in which `w` weighs each residual."""
    body = indent(body, "    ")
    return {
        "d-m-answer": f"def D_m(m, c, xs, ys):\n    n, w = len(xs), xs\n{body}",
        "d-c-answer": f"def D_c(m, c, xs, ys):\n    n, w = len(xs), np.ones(len(xs))\n{body}",
    }


@pytest.mark.parametrize(
    "body",
    [
        "return (-2 / n) * sum(w * (ys - (m * xs + c)))",
        "return -2 * np.dot(w, ys - m * xs - c) / n",
        "return sum(-2 * v * (y - m * x - c) for v, x, y in zip(w, xs, ys)) / n",
        "import pandas as pd\nreturn -2 * (w * (pd.Series(ys) - (m * pd.Series(xs) + c))).mean()",
        "return -2 / n * w.reshape(1, -1) @ (ys - (m * xs + c))",
    ],
    ids=["sum", "dot", "zip", "series", "length-1 array"],
)
def test_right_gradients(grade, body):
    assert lost(grade("gradient_descent", gradients(body), "d_m", "d_c", "step")) == {}


@pytest.mark.parametrize(
    ("body", "hint"),
    [
        ("return 2 / n * sum(w * (ys - m * xs - c))", "sign is flipped"),
        ("return -sum(w * (ys - m * xs - c)) / n", "half of the gradient"),
        ("return -2 * np.dot(w, ys - m * xs - c)", "grows with the number of points"),
        ("return -2 / n * np.dot(w, ys - m * xs - c) ** 2", "whole sum is squared"),
        ("return -2 / n * np.dot(w, (ys - m * xs - c) ** 2)", "residual is still squared"),
    ],
)
def test_wrong_gradients_get_a_hint(grade, body, hint):
    results = grade("gradient_descent", gradients(body), "d_m", "d_c")
    assert hint in results["d_m"].hint and hint in results["d_c"].hint


def test_wrong_gradients_cost_marks_once(grade):
    body = "return -2 / n * np.dot(w, ys - m * xs - c) ** 2"
    assert list(lost(grade("gradient_descent", gradients(body)))) == ["d_m", "d_c"]


def test_c_updated_from_the_new_m(grade):
    answer = """
        def step(m, c, xs, ys, L):
            m -= L * D_m(m, c, xs, ys)
            return [m, c - L * D_c(m, c, xs, ys)]
    """
    failed = lost(grade("gradient_descent", {"step-answer": answer}))
    assert list(failed) == ["step"]
    assert "from the new m" in failed["step"].hint


VOTES = {
    "Counter": "Counter(votes).most_common(1)[0][0]",
    "bincount": "np.bincount(votes).argmax()",
    "max of set": "max(set(votes), key=votes.count)",
    "unique": "(u := np.unique(votes, return_counts=True))[0][u[1].argmax()]",
    "scipy": "__import__('scipy.stats').stats.mode(votes).mode",
    "largest label": "max(votes, key=lambda label: (votes.count(label), label))",
}


def knn(vote, rows="np.argsort(gaps)[:k]", labels="y"):
    answer = f"""
        from collections import Counter

        def take_nearest(gaps):
            del gaps[i := gaps.index(min(gaps))]
            return i

        def knn_predict(X, y, X_test, k):
            result = []
            for x in X_test:
                gaps = [distance(row, x) for row in X]
                votes = [{labels}[i] for i in {rows}]
                result.append({VOTES[vote]})
            return result
    """
    return {"predict-answer": answer}


@pytest.mark.parametrize("vote", VOTES)
def test_right_votes(grade, vote):
    assert lost(grade("knn", knn(vote), "knn_predict")) == {}


@pytest.mark.parametrize("vote", ["Counter", "largest label"])
@pytest.mark.parametrize(
    ("slip", "hint"),
    [
        ({"rows": "[np.argmin(gaps)]"}, "single nearest neighbour"),
        ({"rows": "map(gaps.index, sorted(gaps)[:k])"}, "equally far away"),
        ({"rows": "(take_nearest(gaps) for _ in range(k))"}, "Removing an item"),
        ({"labels": "y_train"}, "notebook's `y_train`"),
    ],
    ids=["k ignored", "index", "del", "global"],
)
def test_wrong_neighbours_get_their_hint_however_ties_are_broken(grade, vote, slip, hint):
    assert hint in grade("knn", knn(vote, **slip), "knn_predict")["knn_predict"].hint


def test_wrong_neighbours_cost_marks_once_and_other_tie_breaks_none(grade):
    assert list(lost(grade("knn", knn("Counter", labels="y_train")))) == ["knn_predict"]
    assert lost(grade("knn", knn("largest label"))) == {}


def test_scikit_learn_earns_nothing_for_knn(grade):
    answer = """
        from sklearn.neighbors import KNeighborsClassifier

        def knn_predict(X_train, y_train, X_test, k):
            return KNeighborsClassifier(k).fit(X_train, y_train).predict(X_test)
    """
    result = grade("knn", {"predict-answer": answer}, "knn_predict")["knn_predict"]
    assert result.score == 0
    assert "Written without scikit-learn" in result.note


def test_answers_copied_from_the_public_checks_fail_the_hidden_ones(grade, built):
    [key] = built("knn").keys
    [shown] = key.keys["knn_predict"].expected["on_the_athletes"].values
    seen = {label: labels.tolist() for label, labels in to_python(shown).items()}
    answers = {
        "predict-answer": f"""
            def knn_predict(X_train, y_train, X_test, k):
                return [2] if len(y_train) == 7 else {seen}["k = %d" % k]
        """,
        "digits-answer": "def classify_digits(images, k):\n    return practice_digits",
    }
    results = grade("knn", answers, "knn_predict", "digits")
    for question in ("knn_predict", "digits"):
        for check in results[question].checks:
            assert (check.verdict is Verdict.CORRECT) is not check.hidden, check


OTHER_RIGHT_ANSWERS = {
    "loss": {
        "draw-answer": """
            def plot_guess(m, c, xs, ys):
                plt.figure()
                for x, y in zip(xs, ys):
                    plt.scatter(x, y)
                plt.plot(xs, predict(m, c, xs), "r.-")
                plt.axhline(0)
                plt.xlabel("x")
                plt.ylabel("y")
                plt.show()
        """,
        "surface-answer": """
            def loss_surface(ms, cs, xs, ys):
                return [score_guesses([(m, c) for m in ms], xs, ys) for c in cs]
        """,
    },
    "linear_classifier": {
        "stump-answer": "def stump(x, threshold):\n    return x > threshold",
        "split-answer": """
            def split(table, n_test, seed):
                np.random.seed(seed)
                rows = np.random.choice(table.index, n_test, replace=False)
                return [table[~table.index.isin(rows)], table.loc[rows]]
        """,
    },
    "clustering": {
        "kmeans-answer": """
            def kmeans(X, centres, max_rounds=100):
                for _ in range(max_rounds):
                    labels = assign(X, centres)
                    centres, old = move_centres(X, labels, centres), centres
                    if np.allclose(centres, old):
                        break
                return labels, centres
        """,
        "component-answer": """
            def first_component(X):
                values, vectors = np.linalg.eig(np.cov(X, rowvar=False, bias=True))
                return vectors[:, values.argmax()]
        """,
    },
    "classifiers": {
        "learners/logistic.py": """
            import numpy as np

            def sigmoid(z):
                return (1 + np.tanh(z / 2)) / 2

            class LogisticRegression:
                def __init__(self, features):
                    self.w, self.b = np.zeros(features), 0.0

                def probability(self, X):
                    return sigmoid(X.dot(self.w) + self.b)

                def loss(self, X, y):
                    p = np.clip(self.probability(X), 1e-7, 1 - 1e-7)
                    return -(y @ np.log(p + 1e-8) + (1 - y) @ np.log(1 - p + 1e-8)) / len(y)

                def gradient(self, X, y):
                    e = self.probability(X) - y
                    return [np.mean(e * column) for column in X.T], float(sum(e)) / len(e)

                def step(self, X, y, rate):
                    dw, db = self.gradient(X, y)
                    self.w -= rate * np.array(dw)
                    self.b -= rate * db
                    return self.loss(X, y)

                def fit(self, X, y, rate, steps):
                    return [self.step(X, y, rate) for _ in range(steps)]
        """,
        "learners/bayes.py": """
            import numpy as np
            import pandas as pd
            from scipy.stats import norm

            class GaussianNaiveBayes:
                def fit(self, X, y):
                    self.classes = np.unique(y)
                    self.priors = self.class_priors(y)
                    self.means, self.variances = self.class_statistics(X, y)
                    return self

                def class_priors(self, y):
                    return pd.Series(y).value_counts(normalize=True).sort_index().values

                def class_statistics(self, X, y):
                    groups = pd.DataFrame(X).groupby(y)
                    return groups.mean().values, groups.var(ddof=0).values + 1e-9

                def log_likelihood(self, X):
                    return norm.logpdf(X[:, None], self.means, self.variances**0.5).sum(-1)

                def predict(self, X):
                    chances = np.exp(self.log_likelihood(X)) * self.priors
                    return np.array([self.classes[row.argmax()] for row in chances])
        """,
    },
    "forests": {
        # In exact fractions, and keeping the last of equals, to show that no best split is a tie.
        "gini-answer": """
            from collections import Counter
            from fractions import Fraction

            def gini(labels):
                shares = [Fraction(n, len(labels)) for n in Counter(labels).values()]
                return sum(p * (1 - p) for p in shares)
        """,
        "split-answer": """
            def best_split(x, labels):
                values, found = sorted(set(x)), {}
                for a, b in zip(values, values[1:]):
                    left, right = labels[x <= a], labels[x >= b]
                    found[(len(left) * gini(left) + len(right) * gini(right)) / len(x)] = a + b
                return found[min(found)] / 2, float(min(found))
        """,
        "svm-answer": """
            def make_svm(C):
                return make_pipeline(StandardScaler(), SVC(C=C, gamma="scale", cache_size=50))
        """,
        "vote-answer": """
            def forest_predict(trees, X):
                return sum(tree.predict(X) for tree in trees) > len(trees) / 2
        """,
        "contest-answer": "",
    },
    "q_learning": {
        "policy-answer": """
            def greedy_policy(Q):
                return [np.random.choice(np.where(row == row.max())[0]) for row in Q]
        """,
        "explore-answer": """
            import random

            def epsilon_greedy(q_values, epsilon, rng):
                best = [a for a, value in enumerate(q_values) if value == max(q_values)]
                return random.choice(best if random.random() >= epsilon else range(len(q_values)))
        """,
    },
}


@pytest.mark.parametrize("name", OTHER_RIGHT_ANSWERS)
def test_other_right_answers(grade, name):
    assert lost(grade(name, OTHER_RIGHT_ANSWERS[name])) == {}


def test_a_wrong_method_costs_marks_once(grade):
    module = solved_modules("classifiers")["learners/logistic.py"]
    flipped = module.replace("self.probability(X) - y", "y - self.probability(X)")
    failed = lost(grade("classifiers", {"learners/logistic.py": flipped}))
    assert list(failed) == ["gradient"]
    assert "signs are flipped" in failed["gradient"].hint


@pytest.mark.parametrize(("right", "score"), [(699, 0), (700, 2), (780, 3.5), (840, 5)])
def test_the_contest_pays_what_its_table_says(grade, right, score):
    labels = np.loadtxt(COURSE.solution("forests") / "hidden/survived.csv")
    labels[right:] = 1 - labels[right:]
    entry = "\r\n".join(map(str, labels))
    assert grade("forests", {"predictions.csv": entry}, "contest")["contest"].score == score


ONE_STATE_ONLY = """
    def value_iteration(world, gamma, tolerance=1e-8):
        old, V = np.ones(len(world.reward)), np.zeros(len(world.reward))
        while abs(V - old) >= tolerance:
            old, V = V, action_values(world, V, gamma).max(axis=1)
        return V
"""


def test_an_ill_formed_entry_gets_its_hint_whatever_it_predicts(grade):
    entry = ",survived\n" + "".join(f"{row},1\n" for row in range(1000))
    result = grade("forests", {"predictions.csv": entry}, "contest")["contest"]
    assert result.score == 0
    assert "row numbers" in result.hint


@pytest.mark.parametrize(
    ("name", "question", "answer"),
    [
        ("gradient_descent", "d_c", {"d-c-answer": "def D_c(m, *_):\n    return m"}),
        ("q_learning", "value_iteration", {"values-answer": ONE_STATE_ONLY}),
        (
            "q_learning",
            "train",
            {"train-answer": "def train(*_):\n    return [[0]] * 16, [0] * 99"},
        ),
        ("linear_classifier", "split", {"split-answer": "def split(t, *_):\n    return t, t"}),
        ("linear_classifier", "split", {"split-answer": "def split(t, *_):\n    return t, t[:0]"}),
    ],
)
def test_an_answer_that_does_nothing_useful_earns_nothing(grade, name, question, answer):
    assert grade(name, answer, question)[question].score == 0


def test_guessing_what_a_trained_network_gives_earns_nothing(built):
    [key] = built("first_network").keys
    guessable = key.keys["training"].public().question.checks
    assert [check.points for check in guessable] == [0, 0]


def test_a_split_that_changes_the_table_is_named_and_hides_no_later_mistake(grade):
    [errors] = (cell.source for cell in solved("linear_classifier") if cell.id == "errors-answer")
    split = "def split(table, n, seed):\n    table['r'] = 0\n    return table[n:], table[:n]"
    answers = {"split-answer": split, "errors-answer": errors.replace("!=", "==")}
    results = grade("linear_classifier", answers)
    assert "can run `table['r'] = 0` on it. Make `split` work on a copy" in results["split"].note
    assert "gets right" in results["errors"].hint and "first" not in results["errors"].note


def test_a_sampled_value_is_not_shown_as_the_exact_one(grade):
    answer = "def epsilon_greedy(q_values, epsilon, rng):\n    return 0"
    result = grade("q_learning", {"explore-answer": answer}, "epsilon_greedy")["epsilon_greedy"]
    assert "only that of a typical run" in said(result)


def test_never_exploring_gets_its_hint_however_ties_are_broken(grade):
    [answer] = (c.source for c in solved("q_learning") if c.id == "train-answer")
    last_best = "np.flatnonzero(Q[s] == Q[s].max())[-1]"
    greedy = answer.replace("epsilon_greedy(Q[s], epsilon, rng)", last_best)
    failed = lost(grade("q_learning", {"train-answer": greedy}))
    assert list(failed) == ["train"]
    assert "hardly explores" in failed["train"].hint


def test_a_line_that_is_drawn_without_its_xs_fails_on_other_data_too(grade):
    answer = "def plot_guess(m, c, xs, ys):\n    plt.scatter(xs, ys)\n    plt.plot(m * xs + c)"
    result = grade("loss", {"draw-answer": answer}, "plot_guess")["plot_guess"]
    assert [check.verdict for check in result.checks] == [Verdict.PARTIAL] * 2
