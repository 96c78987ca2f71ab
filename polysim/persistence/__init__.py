"""Saved folders: a manifest, a JSON file of strings and a safetensors file of arrays.

The two data files are named after their contents and the manifest is replaced last. So a save that fails
or is killed at any point leaves the previous one whole, and files that users keep in the folder stay.
Writers take turns under a lock. Readers take no lock, and start again if a writer overtakes them.
"""

from polysim.persistence.atomic_writes import replacing as replacing
from polysim.persistence.atomic_writes import reporting_failure as reporting_failure
from polysim.persistence.destinations import check_destination as check_destination
from polysim.persistence.destinations import check_file_destination as check_file_destination
from polysim.persistence.file_names import CHECKPOINT as CHECKPOINT
from polysim.persistence.file_names import FORMAT_VERSION as FORMAT_VERSION
from polysim.persistence.file_names import INDEX as INDEX
from polysim.persistence.file_names import MANIFEST as MANIFEST
from polysim.persistence.json_values import reporting_damage as reporting_damage
from polysim.persistence.locking import locked as locked
from polysim.persistence.reading import check_is_saved as check_is_saved
from polysim.persistence.reading import load as load
from polysim.persistence.saved import Saved as Saved
from polysim.persistence.saved import to_json as to_json
from polysim.persistence.versions import KnownVersions as KnownVersions
from polysim.persistence.writing import discard_checkpoint as discard_checkpoint
from polysim.persistence.writing import save as save
