"""NLTK's corpora and models."""

from pathlib import PurePath

from grader.libraries.adapter import Library


class Nltk(Library):
    can_preload = False  # its import fixes where it looks for data
    fails_to_fetch = "use the NLTK Downloader"
    shares_whole_cache = True  # it refuses a file that links to somewhere outside its corpus

    def keeps(self, folder: PurePath, siblings: list[str]) -> bool:
        return True  # some readers need the unpacked folder, and others the zip
