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
        # YOUR CODE HERE
        raise NotImplementedError

    def class_statistics(self, X, y):
        """Question 6. The means and the variances: two arrays of shape (classes, features)."""
        # YOUR CODE HERE
        raise NotImplementedError

    def log_likelihood(self, X):
        """Question 7. log p(x | class), as an array of shape (examples, classes)."""
        # YOUR CODE HERE
        raise NotImplementedError

    def predict(self, X):
        """Question 8. The most probable label for each row."""
        # YOUR CODE HERE
        raise NotImplementedError
