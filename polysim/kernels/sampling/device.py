"""The torch forms of the samplers in windows.py, targets.py and cooccurrences.py, which draw on the training device.

Samples come in a random order, so that those applied at the same moment are from all over a span.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from polysim._utils.types import Ints
from polysim.kernels.sampling.cooccurrences import BLOCK, Cooccurrences
from polysim.kernels.sampling.targets import Targets
from polysim.kernels.sampling.windows import Windows
from polysim.kernels.sgd.samples import DeviceSamples

_RESIDENT_SHARE = 0.25  # an array stays on a GPU if it takes less than this share of the free memory


class Groups(NamedTuple):
    """Rows of different lengths on a device: the torch form of `Ragged`."""

    values: torch.Tensor
    offsets: torch.Tensor

    @classmethod
    def of(cls, values: Ints, offsets: Ints, device: torch.device) -> "Groups":
        return cls(*(torch.tensor(part, device=device).long() for part in (values, offsets)))

    @classmethod
    def unpadded(cls, padded: torch.Tensor) -> "Groups":
        """Make groups from the rows of a matrix, leaving out negative entries."""
        is_real = padded >= 0
        return cls(padded[is_real], _offsets(is_real.sum(dim=1)))

    @classmethod
    def one_each(cls, values: torch.Tensor) -> "Groups":
        return cls(values, torch.arange(len(values) + 1, device=values.device))

    def padded(self, rows: torch.Tensor, width: int) -> torch.Tensor:
        """Return some of the groups as the rows of a matrix, padded to `width` with -1."""
        places = self.offsets[rows, None] + torch.arange(width, device=rows.device)
        is_real = places < self.offsets[rows + 1, None]
        return torch.where(is_real, self.values[places.clamp(max=len(self.values) - 1)], -1)

    def expand(self, table: "Groups") -> "Groups":
        """Replace each value with that row of `table`."""
        lengths = table.offsets[self.values + 1] - table.offsets[self.values]
        offsets = _offsets(lengths)
        places = (table.offsets[self.values] - offsets[:-1]).repeat_interleave(lengths)
        return Groups(table.values[places + torch.arange(len(places), device=places.device)], offsets[self.offsets])


class DeviceArray:
    """An array that grows with the corpus. It stays on the device if it fits there, and is otherwise sent as needed."""

    def __init__(self, array: NDArray[Any], device: torch.device) -> None:
        fits = device.type == "cuda" and array.nbytes < _RESIDENT_SHARE * torch.cuda.mem_get_info(device)[0]
        self._tensor, self._device = torch.from_numpy(array).to(device if fits else "cpu"), device

    def __getitem__(self, places: slice | torch.Tensor) -> torch.Tensor:
        return self._tensor[places if isinstance(places, slice) else places.to(self._tensor.device)].to(self._device)


class DeviceWindows:
    """The torch form of `windows.draw_contexts`."""

    def __init__(self, windows: Windows, device: torch.device) -> None:
        self._windows, self._device = windows, device
        self._ids, self._text_offsets = DeviceArray(windows.ids, device), DeviceArray(windows.text_offsets, device)
        self._keep = torch.tensor((windows.keep_below / (2**32 - 1)).astype(np.float32), device=device)
        self._tags = Groups.of(windows.tags, windows.tag_offsets, device)
        self._most_tags = int(np.diff(windows.tag_offsets).max(initial=0))

    def draw(self, start: int, stop: int, random: torch.Generator) -> tuple[Groups, torch.Tensor]:
        """Draw contexts from the ids in `start:stop`. Return the members of each context, and its centre word."""
        device, window, ids = self._device, self._windows.window, self._ids[start:stop].long()
        kept = (torch.rand(len(ids), generator=random, device=device) < self._keep[ids]).nonzero()[:, 0]
        first, last = self._windows.text_offsets.searchsorted([start, stop], "right").tolist()
        words = ids[kept]
        texts = first - 1 + torch.searchsorted(self._text_offsets[first:last], start + kept, right=True)

        centres, reach = torch.randperm(len(words), generator=random, device=device), min(window, len(words))
        radii = torch.randint(1, window + 1 + (not window), (len(words), 1), generator=random, device=device)
        distances = torch.arange(-reach, reach, device=device)
        distances += distances >= 0
        around = centres[:, None] + distances
        places = around.clamp(0, max(len(words) - 1, 0))
        is_near = (distances.abs() <= radii) & (places == around) & (texts[places] == texts[centres, None])
        members = torch.where(is_near, words[places], -1)
        if self._most_tags:
            members = torch.cat([self._tags.padded(texts[centres], self._most_tags), members], dim=1)

        # A context that is too long is cut into pieces, each with the same centre.
        pieces = max(1, -(-members.shape[1] // self._windows.longest))
        if pieces > 1:
            members = functional.pad(members, (0, -members.shape[1] % pieces), value=-1)
            members = members.reshape(len(words) * pieces, -1)
        has_any = (members >= 0).any(dim=1).nonzero()[:, 0]
        return Groups.unpadded(members[has_any]), words[centres[has_any // pieces]]


class DeviceTargets:
    """The torch form of `targets.draw_outputs`."""

    def __init__(self, targets: Targets, device: torch.device) -> None:
        self._negative, self._depth = targets.negative, int(np.diff(targets.path_offsets).max())
        self._own_shares = torch.tensor((targets.noise[:, 0] / (2**32 - 1)).astype(np.float32), device=device)
        self._aliases = torch.tensor(targets.noise[:, 1].astype(np.int64), device=device)
        self._paths = Groups.of(targets.paths, targets.path_offsets, device)

    def draw(self, words: Groups, random: torch.Generator) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Return the outputs, labels and offsets of samples that each predict a group of `words`."""
        targets = words.values
        coded = [self._paths.padded(targets, self._depth)] if self._depth else []  # twice the row, plus the label
        if self._negative:
            shape = len(targets), self._negative
            slots = torch.randint(len(self._aliases), shape, generator=random, device=targets.device)
            is_own = torch.rand(shape, generator=random, device=targets.device) < self._own_shares[slots]
            noise = torch.where(is_own, slots, self._aliases[slots])
            coded += [2 * targets[:, None] + 1, torch.where(noise == targets[:, None], -1, 2 * noise)]
        codes, offsets = Groups.unpadded(torch.cat(coded, dim=1))
        return codes >> 1, (codes & 1).float(), offsets[words.offsets]


class DeviceCooccurrences:
    """The torch form of `cooccurrences.draw_cooccurrences`."""

    def __init__(self, cells: Cooccurrences, device: torch.device) -> None:
        self._logs, self._columns = DeviceArray(cells.logs, device), DeviceArray(cells.columns, device)
        self._size = len(cells.logs)
        self._row_offsets, self._biases, self._thresholds = (torch.tensor(part, device=device) for part in cells[2:])

    def draw(self, starts: Ints, random: torch.Generator) -> DeviceSamples:
        """Draw cells from the blocks that begin at `starts`, and return a sample for each."""
        device = self._thresholds.device
        places = (torch.tensor(starts, device=device)[:, None] + torch.arange(BLOCK, device=device)).flatten()
        places = places[places < self._size]
        drawn = torch.randint(len(self._thresholds), places.shape, generator=random, device=device)
        places = places[self._logs[places] > self._thresholds[drawn]]
        places = places[torch.randperm(len(places), generator=random, device=device)]
        rows, columns = torch.searchsorted(self._row_offsets, places, right=True) - 1, self._columns[places].long()
        labels = self._logs[places] - self._biases[rows] - self._biases[columns]
        one_each = Groups.one_each(rows).offsets
        return DeviceSamples(rows, one_each, one_each, columns, labels, one_each, regression=True)


def generator(seed: np.uint64, device: torch.device) -> torch.Generator:
    return torch.Generator(device).manual_seed(int(seed) >> 1)


def _offsets(lengths: torch.Tensor) -> torch.Tensor:
    return functional.pad(lengths.cumsum(0), (1, 0))
