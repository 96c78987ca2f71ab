"""The names of the files in a saved folder, and the hashes that identify their contents."""

import hashlib
import re
from io import BufferedReader

FORMAT_VERSION = 2
MANIFEST = "polysim.json"
LOCK = ".polysim.lock"
INDEX, CHECKPOINT = "index", "checkpoint"  # the kinds that are not models; the second is also the name of its folder
DATA_FILE = re.compile(
    r"arrays-[0-9a-f]{12}\.safetensors|strings-[0-9a-f]{12}\.json|\.partial-[0-9a-f]{12}"
    r"|\.tmp\w{6}"  # what safetensors leaves if it is killed
)


def checksum(file: BufferedReader) -> str:
    """Hash a data file's contents, for use in its name."""
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()[:12]


def version_of(manifest: bytes) -> str:
    """Identify one save. The manifest names the data files by their contents, so it stands for the whole folder."""
    return hashlib.sha256(manifest).hexdigest()
