"""Logistic regression. X has a row for each example, and y holds their labels, 0 or 1."""

import numpy as np


def sigmoid(z):
    """Question 1. Squeezes a number, or each number of an array, to between 0 and 1."""
    ### BEGIN SOLUTION
    return np.exp(-np.logaddexp(0, -z))
    ### END SOLUTION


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
        ### BEGIN SOLUTION
        p = self.probability(X)
        return -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))
        ### END SOLUTION

    def gradient(self, X, y):
        """Question 3. The loss's derivatives: an array shaped like w, and a number for b."""
        ### BEGIN SOLUTION
        errors = self.probability(X) - y
        return X.T @ errors / len(y), errors.mean()
        ### END SOLUTION

    def fit(self, X, y, rate, steps):
        """Question 4. Moves w and b downhill, and returns a list of the loss after each step."""
        ### BEGIN SOLUTION
        history = []
        for _ in range(steps):
            d_w, d_b = self.gradient(X, y)
            self.w, self.b = self.w - rate * d_w, self.b - rate * d_b
            history.append(self.loss(X, y))
        return history
        ### END SOLUTION
