"""The marking page: TAs mark a class by answer, not by student."""
