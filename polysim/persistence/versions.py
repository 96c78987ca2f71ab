"""Tells whether a folder was saved by someone else since an object was read from it."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from polysim._utils.types import StrPath
from polysim.persistence.atomic_writes import reporting_failure
from polysim.persistence.file_names import MANIFEST, version_of


@dataclass(frozen=True)
class KnownVersions:
    """For each folder that an object was opened from or saved to, the version that the folder had then."""

    by_folder: dict[Path, str | None] = field(default_factory=dict)

    def updated(self, folder: StrPath, version: str | None) -> "KnownVersions":
        """Return a copy that records `version` as the one that `folder` now has."""
        # Both spellings are kept, because a link may later be pointed at another folder.
        names = [Path(folder).absolute(), Path(folder).resolve(), *self._names_of(folder)]
        return KnownVersions(self.by_folder | dict.fromkeys(names, version))

    def is_stale(self, folder: StrPath) -> bool:
        """Whether a known folder now holds another version. The answer lasts only while the folder is locked."""
        known = [self.by_folder[name] for name in self._names_of(folder)]
        manifest = Path(folder) / MANIFEST
        if not known or not os.path.isfile(manifest):
            return False
        with reporting_failure(Path(folder)):
            return version_of(manifest.read_bytes()) not in known

    def _names_of(self, folder: StrPath) -> list[Path]:
        """Return the known paths that lead to this folder."""
        return [name for name in self.by_folder if os.path.exists(name) and name.samefile(folder)]
