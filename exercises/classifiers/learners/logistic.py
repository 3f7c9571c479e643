"""Logistic regression. X has a row for each example, and y holds their labels, 0 or 1."""

import numpy as np


def sigmoid(z):
    """Question 1. Squeezes a number, or each number of an array, to between 0 and 1."""
    # YOUR CODE HERE
    raise NotImplementedError


class LogisticRegression:
    def __init__(self, features):
        self.w = np.zeros(features)
        self.b = 0.0

    def probability(self, X):
        """How likely it is that each row has label 1."""
        return sigmoid(X @ self.w + self.b)

    def predict(self, X):
        return (self.probability(X) > 0.5).astype(int)

    def loss(self, X, y):
        """Question 2. The mean cross-entropy, as one number."""
        # YOUR CODE HERE
        raise NotImplementedError

    def gradient(self, X, y):
        """Question 3. The loss's derivatives: an array shaped like w, and a number for b."""
        # YOUR CODE HERE
        raise NotImplementedError

    def fit(self, X, y, rate, steps):
        """Question 4. Moves w and b downhill, and returns a list of the loss after each step."""
        # YOUR CODE HERE
        raise NotImplementedError
