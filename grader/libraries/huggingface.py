"""The Hugging Face hub's cache, which transformers, timm and others share."""

import os
from pathlib import PurePath

from grader.libraries.adapter import Library

_HOME = ".cache/huggingface"
# A blob is the file that a snapshot links to, and Xet keeps the same bytes again as chunks.
_DUPLICATES = ("hub/*/blobs", "hub/blobs", "xet")


class HuggingFace(Library):
    can_preload = False  # its import fixes the cache's place, and whether it is offline
    fails_to_fetch = "LocalEntryNotFoundError|OfflineModeIsEnabled|find them in the cached files"

    def network_variables(self, online: bool) -> dict[str, str]:
        if not online:
            return {"HF_HUB_OFFLINE": "1"}  # or it asks the hub first, and waits to try again
        names = ("ENDPOINT", "TOKEN", "HUB_DISABLE_XET", "HUB_ETAG_TIMEOUT", "HUB_DOWNLOAD_TIMEOUT")
        return {name: os.environ[name] for each in names if (name := f"HF_{each}") in os.environ}

    def keeps(self, folder: PurePath, siblings: list[str]) -> bool:
        return not any(folder.match(f"{_HOME}/{pattern}") for pattern in _DUPLICATES)
