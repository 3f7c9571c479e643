"""On a confined run's PYTHONPATH, so that each Python it starts loads `sitecustomize`."""
