"""Saved folders: a manifest, a JSON file of strings and a safetensors file of arrays.

The two data files are named after their contents and the manifest is replaced last. So a save that fails
or is killed at any point leaves the previous one whole, and files that users keep in the folder stay.
Writers take turns under a lock. Readers take no lock, and start again if a writer overtakes them.
"""

from polysim.persistence.atomic_writes import replacing, reporting_failure
from polysim.persistence.destinations import check_destination, check_file_destination
from polysim.persistence.file_names import CHECKPOINT, FORMAT_VERSION, INDEX, MANIFEST
from polysim.persistence.locking import locked
from polysim.persistence.reading import check_is_saved, load
from polysim.persistence.saved import Saved, to_json
from polysim.persistence.validation import reporting_damage
from polysim.persistence.versions import KnownVersions
from polysim.persistence.writing import discard_checkpoint, save

__all__ = [
    "CHECKPOINT",
    "FORMAT_VERSION",
    "INDEX",
    "MANIFEST",
    "KnownVersions",
    "Saved",
    "check_destination",
    "check_file_destination",
    "check_is_saved",
    "discard_checkpoint",
    "load",
    "locked",
    "replacing",
    "reporting_damage",
    "reporting_failure",
    "save",
    "to_json",
]
