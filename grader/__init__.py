"""An autograder for machine-learning notebook exercises."""
