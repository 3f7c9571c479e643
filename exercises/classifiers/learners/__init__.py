"""Two classifiers, written from scratch."""
