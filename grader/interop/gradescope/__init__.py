"""Gradescope: `export` writes the autograder's zip, and `autograder` is what it runs there."""
