"""Reads an nbgrader or Otter assignment as drafts and files. Nothing here runs its code."""
