"""What runs inside a kernel: questions, checks, `watch`, `figures` and the magics."""
