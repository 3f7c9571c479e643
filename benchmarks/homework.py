"""The assignments that are timed beside other tools."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.workloads import Task, Workload

_COLAB = "from google.colab import drive\ndrive.mount('/content/drive')"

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
            styles=(
                "return table.groupby('group').mean().y",
                "return table.pivot_table('y', 'group')['y']",
                "groups = table.groupby('group').y\nreturn groups.sum() / groups.count()",
                "return pd.Series({g: rows.y.mean() for g, rows in table.groupby('group')})",
            ),
            mistakes=("return table.groupby('group')['y'].median()", "return table.y.mean()"),
        ),
        Task(
            "d_m",
            "return -2 * np.mean(x * (y - (m * x + c)))",
            (("D_m(3, -1, xs, ys)", 1e-6), ("D_m(0.5, 2, xs[:20], ys[:20])", 1e-6)),
            "def D_m(m, c, x, y):",
            styles=(
                "return -2 / len(x) * np.dot(x, y - m * x - c)",
                "error = m * x + c - y\nreturn 2 * (error * x).mean()",
                "return -2 * sum(a * (b - m * a - c) for a, b in zip(x, y)) / len(x)",
                "y_pred = m * x + c\nn = len(x)\nreturn (-2 / n) * sum(x * (y - y_pred))",
            ),
            mistakes=("return -2 * np.sum(x * (y - m * x - c))", "-2 * np.mean(x * (y - m * x))"),
        ),
        Task(
            "d_c",
            "return -2 * np.mean(y - (m * x + c))",
            (("D_c(3, -1, xs, ys)", 1e-6), ("D_c(0.5, 2, xs[:20], ys[:20])", 1e-6)),
            "def D_c(m, c, x, y):",
            styles=(
                "return 2 * (m * x.mean() + c - y.mean())",
                "y_pred = m * x + c\nreturn (-2 / len(x)) * sum(y - y_pred)",
                "total = 0\nfor a, b in zip(x, y):\n    total += b - m * a - c\n"
                "return -2 * total / len(x)",
            ),
            mistakes=("return 2 * np.mean(y - m * x - c)", "return -2 / n * sum(y - m * x - c)"),
        ),
        Task(
            "mse",
            "return np.mean((y - (m * x + c)) ** 2)",
            (("mse(2, -1, xs, ys)", 1e-6), ("mse(0, 0, xs, ys)", 1e-6)),
            "def mse(m, c, x, y):",
            styles=(
                "error = y - m * x - c\nreturn error @ error / len(x)",
                "return np.square(m * x + c - y).mean()",
                "return np.linalg.norm(y - m * x - c) ** 2 / len(y)",
            ),
            mistakes=("return np.mean(y - m * x - c) ** 2",),
        ),
        "m, c, losses = 0.0, 0.0, []\nfor _ in range(200):\n"
        "    m, c = m - 0.0005 * D_m(m, c, xs, ys), c - 0.0005 * D_c(m, c, xs, ys)\n"
        "    losses.append(mse(m, c, xs, ys))",
        "plt.plot(losses)\nplt.xlabel('step')\nplt.ylabel('loss')\nplt.title('Descent')\nplt.show()",
    ),
    habits=(
        (0, _COLAB),
        (1, "table.describe()"),
        (1, "plt.scatter(xs, ys)"),
        (3, "print(D_m(1, 1, x, y))"),
        (4, "for slope in range(4):\n    print(slope, D_c(slope, 0, xs, ys))"),
        (7, "print(m, c)"),
    ),
)

KERAS = Workload(
    (
        "import numpy as np\nimport tensorflow as tf\n"
        "xs = np.array([-1.0, 0, 1, 2, 3, 4])\nys = 2 * xs - 1",
        Task(
            "settings",
            "SHAPE = [1]\nLOSS = 'mse'",
            (("len(SHAPE)", 0.1), ("SHAPE[0]", 0.1)),
            styles=(
                "SHAPE = (1,)\nLOSS = 'mean_squared_error'",
                "SHAPE = [1]\nLOSS = tf.keras.losses.MeanSquaredError()",
                "SHAPE = (1,)\ndef LOSS(true, guess):\n"
                "    return tf.reduce_mean((tf.reshape(true, [-1, 1]) - guess) ** 2)",
            ),
            mistakes=("SHAPE = [1]\nLOSS = 'mae'", "SHAPE = (1,)\nLOSS = 'mean_absolute_error'"),
        ),
        Task("epochs", "EPOCHS = 300", (("EPOCHS", 50.5),)),
        "predictions = []\nclass Keep(tf.keras.callbacks.Callback):\n"
        "    def on_epoch_end(self, epoch, logs=None):\n"
        "        predictions.append(self.model.predict(xs, verbose=0))\n"
        "tf.keras.utils.set_random_seed(0)\n"
        "model = tf.keras.Sequential([tf.keras.Input(SHAPE), tf.keras.layers.Dense(1)])\n"
        "model.compile(optimizer='sgd', loss=LOSS)\n"
        "history = model.fit(xs, ys, epochs=EPOCHS, verbose=0, callbacks=[Keep()])",
        Task(
            "result",
            "final = history.history['loss'][-1]",
            (("final", 0.01), ("float(predictions[-1][-1, 0])", 0.1)),
            styles=("final = model.evaluate(xs, ys, verbose=0)",),
        ),
    ),
    habits=((3, "model.summary()"), (3, "model.predict(np.array([10.0]))"), (0, "xs.shape")),
    programs=20,
    answers=lambda student: {"epochs": f"EPOCHS = {300 - 7 * (student % 20) % 51}"},
)


def _write_trips(folder: Path) -> None:
    rng, rows = np.random.default_rng(0), 200_000
    trips = pd.DataFrame(rng.gamma(2, 2, (rows, 6)).round(3), columns=[*"abcdef"])
    trips["city"] = rng.choice(["north", "south", "east", "west"], rows)
    trips["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 999, rows), "D")
    trips["late"] = (trips.a - trips.b * trips.c / 4 + rng.normal(size=rows) > 0).astype(int)
    trips.to_csv(folder / "trips.csv", index=False)


TABLES = Workload(
    (
        "import matplotlib.pyplot as plt\nimport numpy as np\nimport pandas as pd\n"
        "from sklearn.ensemble import HistGradientBoostingClassifier\n"
        "from sklearn.linear_model import LogisticRegression\n"
        "from sklearn.model_selection import train_test_split\n"
        "from sklearn.tree import DecisionTreeClassifier",
        "trips = pd.read_csv('trips.csv', parse_dates=['day'])\ntrips.describe()",
        "trips[[*'abcdef']].hist(bins=50)\ntrips.plot.scatter('a', 'b', c='late', s=1)\nplt.show()",
        "X, X_test, y, y_test = train_test_split(trips[[*'abcdef']], trips.late, random_state=0)\n"
        "baseline = HistGradientBoostingClassifier(max_iter=30, random_state=0).fit(X, y)\n"
        "baseline.score(X_test, y_test)",
        Task(
            "rates",
            "rates = trips.groupby('city').late.mean()",
            (("rates['north']", 1e-6), ("rates['west']", 1e-6)),
            styles=(
                "rates = trips.pivot_table('late', 'city')['late']",
                "rates = pd.crosstab(trips.city, trips.late, normalize='index')[1]",
                "by_city = trips.groupby('city')['late']\nrates = by_city.sum() / by_city.size()",
            ),
            mistakes=("rates = trips.groupby('city').late.sum()",),
        ),
        Task(
            "scaled",
            "return (rows - X.mean()) / X.std()",
            (("scaled(X_test).a.mean()", 1e-4), ("scaled(X[:9]).b.mean()", 1e-4)),
            "def scaled(rows):",
            styles=(
                "mean, spread = X.mean(), X.std()\nreturn rows.sub(mean).div(spread)",
                "return rows.apply(lambda v: (v - X[v.name].mean()) / X[v.name].std())",
            ),
            mistakes=("return (rows - rows.mean()) / rows.std()",),
        ),
        Task(
            "tree",
            "tree = DecisionTreeClassifier(max_depth=4, random_state=0).fit(X[:5000], y[:5000])",
            (("tree.get_depth()", 0.1), ("tree.score(X_test, y_test)", 1e-3)),
            styles=(
                "tree = DecisionTreeClassifier(max_depth=4)\ntree.fit(X.head(5000), y.head(5000))",
                "n = 5000\ntree = DecisionTreeClassifier(max_depth=4).fit(X.iloc[:n], y.iloc[:n])",
            ),
            mistakes=("tree = DecisionTreeClassifier(max_depth=2).fit(X[:5000], y[:5000])",),
        ),
        Task(
            "linear",
            "linear = LogisticRegression().fit(scaled(X[:20000]), y[:20000])",
            (("linear.n_features_in_", 0.1), ("linear.coef_[0, 0]", 0.1)),
            styles=(
                "linear = LogisticRegression(max_iter=500)\n"
                "linear.fit(scaled(X)[:20000], y[:20000])",
            ),
        ),
    ),
    habits=(
        (1, "trips.head()"),
        (3, "y.value_counts()"),
        (4, "rates.plot.bar()"),
        (5, "scaled(X).describe()"),
        (6, "tree.score(X_val, y_val)"),
        (7, "print(linear.coef_)"),
    ),
    write_data=_write_trips,
    has_threads=True,
)

TORCH = Workload(
    (
        "import torch\nfrom torch import nn\n"
        "from torch.utils.data import DataLoader, TensorDataset\n"
        "torch.manual_seed(0)\npoints = torch.randn(1000, 2)\n"
        "labels = (points[:, 0] * points[:, 1] > 0).long()\n"
        "loader = DataLoader(TensorDataset(points, labels), batch_size=50, shuffle=True)",
        Task(
            "network",
            "return nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 2))",
            (("len(list(network().parameters()))", 0.1), ("network()(points).shape[1]", 0.1)),
            "def network():",
            styles=(
                "layers = [nn.Linear(2, 32), nn.ReLU(True)]\nlayers.append(nn.Linear(32, 2))\n"
                "return nn.Sequential(*layers)",
                "class Net(nn.Module):\n    def __init__(self):\n        super().__init__()\n"
                "        self.a, self.b = nn.Linear(2, 32), nn.Linear(32, 2)\n"
                "    def forward(self, x):\n        return self.b(self.a(x).relu())\nreturn Net()",
            ),
            mistakes=("return nn.Sequential(nn.Linear(2, 2))",),
        ),
        Task(
            "step",
            "optimizer.zero_grad()\nloss = nn.functional.cross_entropy(model(x), y)\n"
            "loss.backward()\noptimizer.step()\nreturn loss.item()",
            (("step(m := network(), torch.optim.SGD(m.parameters()), points, labels)", 0.3),),
            "def step(model, optimizer, x, y):",
            styles=(
                "loss = nn.CrossEntropyLoss()(model(x), y)\nmodel.zero_grad()\nloss.backward()\n"
                "optimizer.step()\nreturn float(loss.detach())",
                "loss = nn.NLLLoss()(model(x).log_softmax(1), y)\nloss.backward()\n"
                "optimizer.step()\noptimizer.zero_grad()\nreturn loss.item()",
            ),
            mistakes=(
                "loss = nn.CrossEntropyLoss()(model(x), y)\nloss.backward()\nreturn loss.item()",
            ),
        ),
        "model = network()\noptimizer = torch.optim.Adam(model.parameters(), 0.01)\n"
        "for epoch in range(20):\n    losses = [step(model, optimizer, x, y) for x, y in loader]\n"
        "    print(epoch, sum(losses) / len(losses))",
        Task(
            "accuracy",
            "accuracy = (model(points).argmax(1) == labels).float().mean().item()",
            (("accuracy", 0.05), ("1 - accuracy", 0.05)),
            styles=(
                "with torch.no_grad():\n    _, guesses = model(points).max(1)\n"
                "accuracy = int(guesses.eq(labels).sum()) / len(labels)",
                "accuracy = sum(int((model(x).argmax(1) == y).sum()) for x, y in loader) / 1000",
            ),
        ),
    ),
    habits=((0, "points[:5]"), (1, "print(network())"), (3, "model(x.float())"), (0, _COLAB)),
    has_threads=True,
)

MODULES = Workload(
    (
        "import numpy as np\nimport matplotlib.pyplot as plt\nfrom net.layers import affine, relu\n"
        "from net.losses import softmax_loss\nfrom net.neighbours import distances\n"
        "rng = np.random.default_rng(0)\n"
        "x, w = rng.normal(size=(60, 20)), rng.normal(size=(20, 5))\n"
        "y = rng.integers(0, 5, 60)",
        Task(
            "affine",
            "return x @ w + b",
            (("affine(x, w, 1).sum()", 1e-6), ("affine(x[:3], w, 2).sum()", 1e-6)),
            "def affine(x, w, b):",
            styles=("return x.dot(w) + b", "return np.einsum('nd,dk->nk', x, w) + b"),
            mistakes=("return x @ w", "return x * w + b"),
            module="net/layers.py",
        ),
        Task(
            "relu",
            "return np.maximum(x, 0)",
            (("relu(x).sum()", 1e-6), ("relu(w).sum()", 1e-6)),
            "def relu(x):",
            styles=("return x * (x > 0)", "return np.where(x > 0, x, 0)", "return x.clip(0)"),
            mistakes=("return np.abs(x)",),
            module="net/layers.py",
        ),
        Task(
            "softmax_loss",
            "p = np.exp(s) / np.exp(s).sum(1, keepdims=True)\n"
            "return -np.log(p[np.arange(len(y)), y]).mean()",
            (("softmax_loss(x @ w, y)", 1e-6), ("softmax_loss(x[:, :5], y)", 1e-6)),
            "def softmax_loss(s, y):",
            styles=(
                "return np.mean([np.log(np.exp(r).sum()) - r[k] for r, k in zip(s, y)])",
                "s = s - s.max(1, keepdims=True)\n"
                "return (np.log(np.exp(s).sum(1)) - s[range(len(y)), y]).mean()",
            ),
            mistakes=("return -s[np.arange(len(y)), y].mean()",),
            module="net/losses.py",
        ),
        Task(
            "distances",
            "return np.linalg.norm(a[:, None] - b, axis=2)",
            (("distances(x, x[:9]).sum()", 1e-4), ("distances(w, w).sum()", 1e-4)),
            "def distances(a, b):",
            styles=(
                "return np.array([[np.sqrt(((p - q) ** 2).sum()) for q in b] for p in a])",
                "return np.stack([np.sqrt(((b - p) ** 2).sum(1)) for p in a])",
            ),
            mistakes=("return ((a[:, None] - b) ** 2).sum(2)",),
            module="net/neighbours.py",
        ),
        "plt.imshow(distances(x, x))\nplt.show()\nprint(softmax_loss(relu(affine(x, w, 0)), y))",
    ),
    habits=((0, "%load_ext autoreload\n%autoreload 2"), (0, "x.shape, w.shape"), (5, "relu(z)")),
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
    answers=lambda n: {"result": f"acc{n} = history.history['acc']\nacc = acc{n}[-1]"},
)

NOTHING = Workload(
    (Task("x", "x = 1", (("x", 0.1),)),), answers=lambda n: {"x": f"x = 1 + 0 * {n}"}
)
