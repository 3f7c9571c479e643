"""A cache for functions of students' text, bounded by the size of that text."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

Answer = TypeVar("Answer")

# Thousands of ordinary cells. A syntax tree takes up to 100 times its text's room.
MOST_CHARACTERS = 500_000
_OVERHEAD = 50  # of an entry, so that short texts count too


class Remembered(Generic[Answer]):
    """Forgets the least recently used. Of texts over the whole allowance, it keeps the last."""

    def __init__(self, function: Callable[[str], Answer]) -> None:
        self.afresh = function
        self._lock = threading.Lock()
        self._answers: OrderedDict[str, Answer] = OrderedDict()
        self._size = 0
        self._huge: dict[str, Answer] = {}

    def __call__(self, text: str) -> Answer:
        with self._lock:
            if text in self._answers:
                self._answers.move_to_end(text)
                return self._answers[text]
            if text in self._huge:
                return self._huge[text]
        answer = self.afresh(text)
        with self._lock:
            if len(text) > MOST_CHARACTERS:
                self._huge = {text: answer}
            elif text not in self._answers:
                self._answers[text] = answer
                self._size += len(text) + _OVERHEAD
            while self._size > MOST_CHARACTERS:
                self._size -= len(self._answers.popitem(last=False)[0]) + _OVERHEAD
        return answer
