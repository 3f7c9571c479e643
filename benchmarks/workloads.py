"""The assignments that are timed, written once and rendered for each tool."""

from collections.abc import Callable
from dataclasses import dataclass
from textwrap import indent


@dataclass(frozen=True)
class Task:
    name: str
    solution: str
    tests: tuple[tuple[str, float], ...]  # an expression and its tolerance; the last is hidden
    header: str = ""  # the `def` line that students are given

    def marked(self) -> str:
        body = f"### BEGIN SOLUTION\n{self.solution}\n### END SOLUTION"
        return self.typed(body)

    def typed(self, body: str) -> str:
        return f"{self.header}\n{indent(body, '    ')}" if self.header else body


@dataclass(frozen=True)
class Workload:
    cells: tuple[str | Task, ...]
    # A student's answers, by task. Tasks that are left out get the solution.
    answers: Callable[[int], dict[str, str]]

    @property
    def tasks(self) -> list[Task]:
        return [cell for cell in self.cells if isinstance(cell, Task)]

    def answer(self, student: int, task: Task) -> str:
        return task.typed(self.answers(student).get(task.name, task.solution))


def _ordinary_answers(n: int) -> dict[str, str]:
    residual = f"r{n} = y - (m * x + c)\nreturn "
    return {
        "d_m": residual + (f"-2 * np.mean(x * r{n})" if n % 5 else f"-2 * np.sum(x * r{n})"),
        "d_c": residual + (f"-2 * r{n}.mean()" if n % 7 else f"2 * r{n}.mean()"),
    }


ORDINARY = Workload(
    (
        "import matplotlib.pyplot as plt\nimport numpy as np\nimport pandas as pd",
        "rng = np.random.default_rng(0)\nxs = rng.uniform(-1, 4, 200)\n"
        "ys = 2 * xs - 1 + rng.normal(0, 0.3, 200)\n"
        "table = pd.DataFrame({'x': xs, 'y': ys, 'group': rng.integers(0, 4, 200)})\ntable.head()",
        Task(
            "means",
            "return table.groupby('group')['y'].mean()",
            (("means(table)[0]", 1e-6), ("means(table[:50])[2]", 1e-6)),
            "def means(table):",
        ),
        Task(
            "d_m",
            "return -2 * np.mean(x * (y - (m * x + c)))",
            (("D_m(3, -1, xs, ys)", 1e-6), ("D_m(0.5, 2, xs[:20], ys[:20])", 1e-6)),
            "def D_m(m, c, x, y):",
        ),
        Task(
            "d_c",
            "return -2 * np.mean(y - (m * x + c))",
            (("D_c(3, -1, xs, ys)", 1e-6), ("D_c(0.5, 2, xs[:20], ys[:20])", 1e-6)),
            "def D_c(m, c, x, y):",
        ),
        Task(
            "mse",
            "return np.mean((y - (m * x + c)) ** 2)",
            (("mse(2, -1, xs, ys)", 1e-6), ("mse(0, 0, xs, ys)", 1e-6)),
            "def mse(m, c, x, y):",
        ),
        "m, c, losses = 0.0, 0.0, []\nfor _ in range(200):\n"
        "    m, c = m - 0.0005 * D_m(m, c, xs, ys), c - 0.0005 * D_c(m, c, xs, ys)\n"
        "    losses.append(mse(m, c, xs, ys))",
        "plt.plot(losses)\nplt.xlabel('step')\nplt.ylabel('loss')\nplt.title('Descent')\nplt.show()",
    ),
    _ordinary_answers,
)

_SHAPES = ["[1]", "(1,)", "[1] * 1", "tuple([1])"]
_LOSSES = ["'mse'", "'mean_squared_error'", "'MSE'", "tf.keras.losses.MeanSquaredError()", "'mae'"]

KERAS = Workload(
    (
        "import numpy as np\nimport tensorflow as tf\n"
        "xs = np.array([-1.0, 0, 1, 2, 3, 4])\nys = 2 * xs - 1",
        Task("settings", "SHAPE = [1]\nLOSS = 'mse'", (("len(SHAPE)", 0.1), ("SHAPE[0]", 0.1))),
        "predictions = []\nclass Keep(tf.keras.callbacks.Callback):\n"
        "    def on_epoch_end(self, epoch, logs=None):\n"
        "        predictions.append(self.model.predict(xs, verbose=0))\n"
        "tf.keras.utils.set_random_seed(0)\n"
        "model = tf.keras.Sequential([tf.keras.Input(SHAPE), tf.keras.layers.Dense(1)])\n"
        "model.compile(optimizer='sgd', loss=LOSS)\n"
        "history = model.fit(xs, ys, epochs=300, verbose=0, callbacks=[Keep()])",
        Task(
            "result",
            "final = history.history['loss'][-1]",
            (("final", 0.01), ("float(predictions[-1][-1, 0])", 0.1)),
        ),
    ),
    lambda n: {"settings": f"SHAPE = {_SHAPES[n % 4]}\nLOSS = {_LOSSES[n % 5]}  # student {n}"},
)

CNN = Workload(
    (
        "import numpy as np\nimport tensorflow as tf\nfrom tensorflow.keras import layers\n"
        "rng = np.random.default_rng(0)\nlabels = rng.integers(0, 10, 4000)\n"
        "images = rng.normal(size=(10, 28, 28, 1))[labels] + rng.normal(size=(4000, 28, 28, 1))",
        Task(
            "network",
            "return tf.keras.Sequential([tf.keras.Input((28, 28, 1)),\n"
            "    layers.Conv2D(32, 3, activation='relu'), layers.MaxPooling2D(),\n"
            "    layers.Conv2D(64, 3, activation='relu'), layers.MaxPooling2D(),\n"
            "    layers.Flatten(), layers.Dense(10, activation='softmax')])",
            (("network().count_params()", 0.5), ("len(network().layers)", 0.5)),
            "def network():",
        ),
        "model = network()\n"
        "model.compile('adam', 'sparse_categorical_crossentropy', metrics=['acc'])\n"
        "history = model.fit(images, labels, epochs=4, verbose=0)",
        Task("result", "acc = history.history['acc'][-1]", (("acc", 0.05), ("1 - acc", 0.05))),
    ),
    lambda n: {"result": f"acc{n} = history.history['acc']\nacc = acc{n}[-1]"},
)

NOTHING = Workload((Task("x", "x = 1", (("x", 0.1),)),), lambda n: {"x": f"x = 1 + 0 * {n}"})
