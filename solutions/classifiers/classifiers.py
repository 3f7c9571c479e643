# %% [markdown]
# # Two classifiers that say how sure they are
#
# A packing line sorts fruit by its width and its weight. A stump or a vote of neighbours gives
# only a label; the two classifiers here reason with probabilities. *Logistic regression* learns
# where the border between two kinds lies. *Naive Bayes* learns what each kind looks like, and asks
# which would most likely have produced the fruit in front of it.
#
# Code that is worth keeping lives in modules, so this time **your answers go in
# `learners/logistic.py` and `learners/bayes.py`**, which appear beside this notebook once you have
# run its first cell. Write your code where it says `YOUR CODE HERE`, **save the file**, and run the
# `grader.check` cell, which loads what you saved. Use NumPy, and no other library. Hand in both
# files.
#
# Grading also tries other data, with other numbers of features and classes. The fruit is invented,
# and its measurements are scaled to lie around 0.

# %%
import grader
import matplotlib.pyplot as plt
import numpy as np

from learners.bayes import GaussianNaiveBayes
from learners.logistic import LogisticRegression, sigmoid

orchard = np.random.default_rng(3)
X_fruit = np.concatenate([
    orchard.normal([-1.0, -0.8], [0.5, 0.4], size=(60, 2)),
    orchard.normal([0.6, 0.3], [0.9, 0.7], size=(40, 2)),
    orchard.normal([-0.9, 1.2], [0.3, 0.5], size=(20, 2)),
])
kinds = np.repeat(["plum", "apple", "pear"], [60, 40, 20])
is_apple = (kinds == "apple").astype(int)

widths, weights = np.meshgrid(np.linspace(-3, 3, 80), np.linspace(-3, 3, 80))
everywhere = np.c_[widths.ravel(), weights.ravel()]


def plot_fruit():
    for kind, style in {"apple": "ro", "pear": "g^", "plum": "bs"}.items():
        plt.plot(*X_fruit[kinds == kind].T, style, markersize=4, label=kind)
    plt.gca().set(xlabel="width", ylabel="weight")
    plt.legend(loc="lower right")
    plt.show()


plot_fruit()

# %% [markdown]
# ## 1. The sigmoid (2 points)
#
# Is it an apple? Logistic regression gives each fruit a score, $z = w \cdot x + b$, which may be
# any number. The *sigmoid* turns that into a probability:
#
# $$\sigma(z) = \frac{1}{1 + e^{-z}}.$$
#
# Write `sigmoid(z)` in `learners/logistic.py`, for a number or an array of any shape. At
# $z = \pm 1000$ it should give 1 and 0, never `nan`. An overflow warning there does no harm.

# %%
q = grader.question(
    "sigmoid", points=2, title="The sigmoid", answer="learners/logistic.py::sigmoid"
)

@q.check(points=0.5)
def near_zero():
    """At −2, 0 and 3"""
    return sigmoid(np.array([-2.0, 0, 3]))

@q.check(points=0.5, atol=1e-6)
def far_from_zero():
    """At −1000 and 1000"""
    return sigmoid(np.array([-1000.0, 1000]))

@q.check(hidden=True, cases=4)
def of_other_shapes(rng):
    """Of a number, and of a table"""
    return {"number": sigmoid(rng.normal()), "table": sigmoid(rng.normal(size=(3, 4)))}

# %%
# %%mistake This curve falls from 1 to 0, and it should rise. Look at the sign in the exponent.
def sigmoid(z):
    return 1 / (1 + np.exp(z))

# %%
# %%mistake For a large z this divides infinity by infinity, which is `nan`. The form in the task does not.
def sigmoid(z):
    return np.exp(z) / (1 + np.exp(z))

# %%
# %%alternative
def sigmoid(z):
    return 1 / (1 + np.exp(-z))

# %% [markdown]
# ## 2. The loss (3 points)
#
# The given method `probability(X)` uses your sigmoid to work out $p$, the chance that each label
# is 1. A good model gives a high probability to what really happened. The *cross-entropy* charges
# little for that, and a great deal for being sure and wrong:
#
# $$J = -\frac{1}{n} \sum_i \big( y_i \ln p_i + (1 - y_i) \ln (1 - p_i) \big).$$
#
# Write the method `loss(X, y)`. A new model says 0.5 for everything, so its loss is
# $\ln 2 \approx 0.693$.

# %%
q = grader.question(
    "loss",
    points=3,
    title="The loss",
    answer="learners/logistic.py::LogisticRegression.loss",
    builds_on=["sigmoid"],
)

def model_at(w, b):
    model = LogisticRegression(len(w))
    model.w, model.b = np.array(w), b
    return model

# The tolerance admits those who keep p away from 0 and 1 by a small amount.
@q.check(rtol=1e-4)
def loss_on_the_fruit():
    """On the fruit, with w = (1, 0.5) and b = −0.5"""
    return model_at([1, 0.5], -0.5).loss(X_fruit, is_apple)

@q.check(hidden=True, cases=6, points=2, rtol=1e-4)
def loss_on_other_data(rng):
    """On other data"""
    X, y = rng.normal(size=(15, rng.integers(3, 6))), rng.integers(2, size=15)
    return model_at(rng.uniform(-0.7, 0.7, X.shape[1]), rng.normal()).loss(X, y)

# %%
# %%mistake Your loss is negative. The logarithm of a probability is below 0, so the formula begins with a minus sign.
def loss(self, X, y):
    chance = self.probability(X)
    return np.log(np.where(y == 1, chance, 1 - chance)).mean()

# %%
# %%mistake This is the total over the examples. Divide by their number.
def loss(self, X, y):
    chance = self.probability(X)
    return -np.log(np.where(y == 1, chance, 1 - chance)).sum()

# %%
# %%mistake Only the examples with label 1 are charged, so saying 1 for everything would be perfect. Add the term for label 0.
def loss(self, X, y):
    return -(y * np.log(self.probability(X))).mean()

# %%
# %%alternative
def loss(self, X, y):
    z = X @ self.w + self.b
    return float(sum(np.logaddexp(0, z) - y * z) / len(z))

# %% [markdown]
# ## 3. Its gradient (3 points)
#
# When you differentiate the loss, the logarithms and the sigmoid cancel, and leave only each
# example's error, $p_i - y_i$:
#
# $$\frac{\partial J}{\partial w_j} = \frac{1}{n} \sum_i (p_i - y_i) \, x_{ij},
# \qquad \frac{\partial J}{\partial b} = \frac{1}{n} \sum_i (p_i - y_i).$$
#
# Write `gradient(X, y)`. It returns the two in that order: an array shaped like `w`, and a number.

# %%
q = grader.question(
    "gradient",
    points=3,
    title="Its gradient",
    answer="learners/logistic.py::LogisticRegression.gradient",
    builds_on=["sigmoid"],
)

def gradient_at(w, b, X, y):
    model = LogisticRegression(len(w))
    model.w, model.b = np.array(w), b
    for_w, for_b = model.gradient(X, y)
    return {"for w": for_w, "for b": for_b}

@q.check
def gradient_on_the_fruit():
    """On the fruit, with w = (1, 0.5) and b = 0.5"""
    return gradient_at([1, 0.5], 0.5, X_fruit, is_apple)

@q.check(hidden=True, cases=6, points=2)
def gradient_on_other_data(rng):
    """On other data"""
    X, y = rng.normal(size=(15, rng.integers(3, 6))), rng.integers(2, size=15)
    return gradient_at(rng.normal(size=X.shape[1]), rng.normal(), X, y)

# %%
# %%mistake Both signs are flipped. The error is the probability minus the label.
def gradient(self, X, y):
    gap = y - self.probability(X)
    return gap @ X / len(X), np.mean(gap)

# %%
# %%mistake These are sums over the examples. The loss is a mean, so its gradient is one too.
def gradient(self, X, y):
    gap = self.probability(X) - y
    return gap @ X, np.sum(gap)

# %%
# %%mistake Your errors come from the predicted labels, 0 or 1. Use the probabilities.
def gradient(self, X, y):
    gap = self.predict(X) - y
    return gap @ X / len(X), np.mean(gap)

# %%
# %%alternative
def gradient(self, X, y):
    with_ones = np.c_[X, np.ones(len(X))]
    *for_w, for_b = np.mean(with_ones * (self.probability(X) - y)[:, None], axis=0)
    return [np.array(for_w), for_b]

# %% [markdown]
# ## 4. Training (3 points)
#
# Write `fit(X, y, rate, steps)`. Starting from the model's present `w` and `b`, it takes `steps`
# steps of gradient descent. Each works out the gradient once, and subtracts `rate` times it from
# `self.w` and `self.b`. Return a list of the loss **after** each step.

# %%
q = grader.question(
    "fit",
    points=3,
    title="Training",
    answer="learners/logistic.py::LogisticRegression.fit",
    builds_on=["loss", "gradient"],
)

def trained(model, *arguments):
    losses = model.fit(*arguments)
    return {"w": model.w, "b": model.b, "losses": losses}

@q.check(rtol=1e-4)
def five_steps():
    """Five steps on the fruit, at a rate of 0.5"""
    return trained(LogisticRegression(2), X_fruit, is_apple, 0.5, 5)

@q.check(hidden=True, cases=4, points=2, rtol=1e-4)
def from_another_start(rng):
    """On other data, from other weights"""
    model = LogisticRegression(4)
    model.w, model.b = rng.uniform(-0.5, 0.5, 4), rng.normal()
    X, y = rng.normal(size=(25, 4)), rng.integers(2, size=25)
    return trained(model, X, y, rng.uniform(0.1, 0.4), int(rng.integers(6, 12)))

# %%
# %%mistake Each loss is measured before its step, so the list lags by one. Measure it after `w` and `b` have moved.
def fit(self, X, y, rate, steps):
    losses = []
    while len(losses) < steps:
        losses.append(self.loss(X, y))
        slope = self.gradient(X, y)
        self.w -= rate * slope[0]
        self.b -= rate * slope[1]
    return losses

# %%
# %%mistake `b` never moves. It needs a step of its own, as `w` does.
def fit(self, X, y, rate, steps):
    losses = []
    while len(losses) < steps:
        self.w -= rate * self.gradient(X, y)[0]
        losses.append(self.loss(X, y))
    return losses

# %%
# %%mistake Every step uses the first gradient. The slope changes as you move, so work it out inside the loop.
def fit(self, X, y, rate, steps):
    losses, slope = [], self.gradient(X, y)
    while len(losses) < steps:
        self.w -= rate * slope[0]
        self.b -= rate * slope[1]
        losses.append(self.loss(X, y))
    return losses

# %%
# %%alternative
def fit(self, X, y, rate, steps):
    losses = np.empty(steps)
    for step in range(steps):
        slope = self.gradient(X, y)
        self.w -= slope[0] * rate
        self.b -= slope[1] * rate
        losses[step] = self.loss(X, y)
    return losses

# %% [markdown]
# Here is what it learns. The border is a straight line, and the model is least sure beside it.

# %%
apple_finder = LogisticRegression(2)
apple_finder.fit(X_fruit, is_apple, 0.5, 200)
chances = apple_finder.probability(everywhere).reshape(widths.shape)
plt.contourf(widths, weights, chances, levels=10, cmap="Reds", alpha=0.5)
plt.colorbar(label="probability of an apple")
plot_fruit()

# %% [markdown]
# ## 5. Priors (2 points)
#
# Now open `learners/bayes.py`. Bayes' rule weighs two things: how common each class is, and how
# well it explains what you see.
#
# $$p(\text{class} \mid x) \propto p(\text{class}) \; p(x \mid \text{class})$$
#
# The first is the *prior*. Write `class_priors(y)`, which returns the share of the labels that
# each class has. The given `fit` has already put the classes in `self.classes`: keep to that
# order. Labels may be numbers or words.

# %%
q = grader.question(
    "priors", points=2, title="Priors", answer="learners/bayes.py::GaussianNaiveBayes.class_priors"
)

def priors_of(y):
    model = GaussianNaiveBayes()
    model.classes = np.unique(y)
    return model.class_priors(y)

@q.check
def of_the_fruit():
    """Of apples, pears and plums"""
    return priors_of(kinds)

@q.check(hidden=True, cases=6)
def of_other_labels(rng):
    return priors_of(rng.choice([2, 3, 7, 9], size=rng.integers(20, 40)))

# %%
# %%mistake These are counts. Divide by the number of examples, so that they add up to 1.
def class_priors(self, y):
    return np.unique(y, return_counts=True)[1]

# %%
# %%mistake Your shares are in the order in which the labels first appear. Follow `self.classes`.
def class_priors(self, y):
    return np.array([list(y).count(each) / len(y) for each in dict.fromkeys(y)])

# %%
# %%alternative
def class_priors(self, y):
    return np.unique(y, return_counts=True)[1] / y.size

# %% [markdown]
# ## 6. What each class looks like (2 points)
#
# Within a class, take each feature to follow a bell curve, which a mean and a variance describe.
# Write `class_statistics(X, y)`. It returns the means and the variances, each as an array with a
# row for each class and a column for each feature. The variance is the mean squared distance from
# the mean: divide by the size of the class, not by one less.

# %%
q = grader.question(
    "statistics",
    points=2,
    title="What each class looks like",
    answer="learners/bayes.py::GaussianNaiveBayes.class_statistics",
)

def statistics_of(X, y):
    model = GaussianNaiveBayes()
    model.classes = np.unique(y)
    centres, spreads = model.class_statistics(X, y)
    return {"means": centres, "variances": spreads}

@q.check
def for_the_fruit():
    return statistics_of(X_fruit, kinds)

@q.check(hidden=True, cases=6)
def for_other_data(rng):
    labels = rng.permutation(np.repeat([1, 4, 5, 8], [5, 9, 6, 10]))
    return statistics_of(rng.normal(scale=3, size=(30, rng.integers(2, 7))), labels)

# %%
# %%mistake These are standard deviations. The variance is their square.
def class_statistics(self, X, y):
    return [np.array([f(X[y == c], axis=0) for c in self.classes]) for f in (np.mean, np.std)]

# %%
# %%mistake Your variances divide by one less than the size of the class, as `ddof=1` and pandas do. Divide by the size itself.
def class_statistics(self, X, y):
    parts = [X[y == c] for c in self.classes]
    return np.array([p.mean(0) for p in parts]), np.array([p.var(0, ddof=1) for p in parts])

# %%
# %%mistake Each class gets one mean and one variance, over all its features together. Keep the columns apart with `axis=0`.
def class_statistics(self, X, y):
    return [np.array([f(X[y == c]) for c in self.classes]) for f in (np.mean, np.var)]

# %%
# %%alternative
def class_statistics(self, X, y):
    member = self.classes[:, None] == y
    share = member / member.sum(axis=1, keepdims=True)
    return share @ X, share @ X**2 - (share @ X) ** 2

# %% [markdown]
# ## 7. The log-likelihood (3 points)
#
# The *naive* part is to treat the features as independent, so that their densities multiply. A
# product of hundreds of small numbers rounds to 0, so we add their logarithms instead. For a class
# with means $\mu_j$ and variances $v_j$:
#
# $$\ln p(x \mid \text{class}) =
# -\frac{1}{2} \sum_j \left( \ln (2 \pi v_j) + \frac{(x_j - \mu_j)^2}{v_j} \right).$$
#
# Write `log_likelihood(X)`, using `self.means` and `self.variances`. Return an array with a row for
# each example and a column for each class.

# %%
q = grader.question(
    "log_likelihood",
    points=3,
    title="The log-likelihood",
    answer="learners/bayes.py::GaussianNaiveBayes.log_likelihood",
)

def likelihoods(X, centres, spreads):
    model, count = GaussianNaiveBayes(), len(centres)
    model.classes, model.priors = np.arange(count), np.full(count, 1 / count)
    model.means, model.variances = np.array(centres), np.array(spreads)
    return model.log_likelihood(np.array(X))

@q.check
def of_three_points():
    """Of three points, under two classes"""
    return likelihoods([[0.0, 0], [1, 2], [3, -1]], [[0.0, 0], [2, 1]], [[1, 4.0], [0.5, 3]])

@q.check(hidden=True, cases=4)
def under_other_classes(rng):
    centres, spreads = rng.uniform(0.5, 3, size=(2, rng.integers(3, 6), 4))
    return likelihoods(rng.normal(size=(7, 4)), centres, spreads)

@q.check(hidden=True)
def with_many_features(rng):
    """With 1,000 features"""
    return likelihoods(rng.normal(size=(3, 1000)), *rng.uniform(0.5, 3, size=(2, 2, 1000)))

# %%
# %%mistake The term ln(2πv) is missing. Without it, a class could explain everything just by being wide.
def log_likelihood(self, X):
    return np.array([-0.5 * np.sum((x - self.means) ** 2 / self.variances, axis=1) for x in X])

# %%
# %%mistake You square the variances, as if they were standard deviations. They are squares already.
def log_likelihood(self, X):
    v = self.variances**2
    return np.array([-0.5 * (np.log(2 * np.pi * v) + (x - self.means) ** 2 / v).sum(1) for x in X])

# %%
# %%mistake With many features, your product of densities rounds to 0 before its logarithm is taken. Add the logarithms instead.
def log_likelihood(self, X):
    v = self.variances
    bells = [np.exp(-((x - self.means) ** 2) / (2 * v)) / np.sqrt(2 * np.pi * v) for x in X]
    return np.log(np.prod(bells, axis=2))

# %%
# %%alternative
def log_likelihood(self, X):
    columns = []
    for mean, sd in zip(self.means, np.sqrt(self.variances), strict=True):
        z = (X - mean) / sd
        columns.append(np.sum(-z * z / 2 - np.log(sd * np.sqrt(2 * np.pi)), axis=1))
    return np.column_stack(columns)

# %% [markdown]
# ## 8. Prediction (2 points)
#
# In logarithms, Bayes' rule is a sum: $\ln p(\text{class}) + \ln p(x \mid \text{class})$. Write
# `predict(X)`, which returns for each row the **label** of the class with the highest sum. The
# priors are in `self.priors`.

# %%
q = grader.question(
    "predict",
    points=2,
    title="Prediction",
    answer="learners/bayes.py::GaussianNaiveBayes.predict",
    builds_on=["log_likelihood"],
)

def predictions(X, labels, priors, centres):
    model = GaussianNaiveBayes()
    model.classes, model.priors = np.array(labels), np.array(priors)
    model.means, model.variances = np.array(centres), np.ones(np.shape(centres))
    return model.predict(X)

@q.check
def between_two_kinds():
    """At 0, 1.2, 1.8 and 3, between common plums around 0 and rare pears around 2"""
    sizes = np.array([[0], [1.2], [1.8], [3]])
    return predictions(sizes, ["pear", "plum"], [0.1, 0.9], [[2.0], [0.0]])

@q.check(hidden=True, cases=4)
def among_other_classes(rng):
    priors = rng.permutation([0.05, 0.15, 0.2, 0.6])
    return predictions(rng.normal(size=(60, 3)), [3, 5, 6, 9], priors, rng.normal(size=(4, 3)))

# %%
# %%mistake The priors play no part. Where two classes explain a point equally well, the commoner one should win.
def predict(self, X):
    return self.classes[np.argmax(self.log_likelihood(X), axis=1)]

# %%
# %%mistake The priors are added as they are. The likelihoods are logarithms, so take the priors' logarithms too.
def predict(self, X):
    return self.classes[np.argmax(self.log_likelihood(X) + self.priors, axis=1)]

# %%
# %%mistake These are column numbers. Look them up in `self.classes` to get the labels.
def predict(self, X):
    return np.argmax(np.log(self.priors) + self.log_likelihood(X), axis=1)

# %%
# %%alternative
def predict(self, X):
    rows = np.log(self.priors) + self.log_likelihood(X)
    return [max(zip(row, self.classes, strict=True))[1] for row in rows]

# %% [markdown]
# Naive Bayes tells all three kinds apart, and needed no gradient descent to do it. Its borders
# curve, because each kind has a spread of its own.

# %%
sorter = GaussianNaiveBayes().fit(X_fruit, kinds)
regions = np.searchsorted(sorter.classes, sorter.predict(everywhere)).reshape(widths.shape)
plt.contourf(widths, weights, regions, [-0.5, 0.5, 1.5, 2.5], colors=["r", "g", "b"], alpha=0.15)
plot_fruit()
