"""Gaussian naive Bayes. X has a row for each example, and y holds labels of any kind."""

import numpy as np


class GaussianNaiveBayes:
    def fit(self, X, y):
        self.classes = np.unique(y)  # sorted; everything else follows this order
        self.priors = self.class_priors(y)
        self.means, self.variances = self.class_statistics(X, y)
        return self

    def class_priors(self, y):
        """Question 5. An array with the share of the examples that each class has."""
        ### BEGIN SOLUTION
        return np.array([np.mean(y == label) for label in self.classes])
        ### END SOLUTION

    def class_statistics(self, X, y):
        """Question 6. The means and the variances: two arrays of shape (classes, features)."""
        ### BEGIN SOLUTION
        groups = [X[y == label] for label in self.classes]
        means = np.array([group.mean(axis=0) for group in groups])
        return means, np.array([group.var(axis=0) for group in groups])
        ### END SOLUTION

    def log_likelihood(self, X):
        """Question 7. log p(x | class), as an array of shape (examples, classes)."""
        ### BEGIN SOLUTION
        gaps = X[:, None] - self.means
        terms = np.log(2 * np.pi * self.variances) + gaps**2 / self.variances
        return -terms.sum(axis=2) / 2
        ### END SOLUTION

    def predict(self, X):
        """Question 8. The most probable label for each row."""
        ### BEGIN SOLUTION
        scores = self.log_likelihood(X) + np.log(self.priors)
        return self.classes[scores.argmax(axis=1)]
        ### END SOLUTION
