"""SigMF recordings: one file of `cf32_le` samples, with the antennas interleaved."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import sigmf
from sigmf.error import SigMFError
from sigmf.sigmffile import get_sigmf_filenames

from vitmimo.errors import InputError
from vitmimo.files import replace_file
from vitmimo.settings import antenna_count, parse_sample_rate

CHUNK = 1 << 16


class Recorder:
    """The metadata is written first, so a recording that is cut short still opens."""

    def __init__(self, path: Path, antennas: int, sample_rate: float, frequency: float = 0) -> None:
        names = get_sigmf_filenames(path)
        self.meta_path, data_path = names["meta_fn"], names["data_fn"]
        if self.meta_path.exists() or data_path.exists():
            raise InputError(f"{self.meta_path}: that recording exists; choose another name")
        info = {
            "core:datatype": "cf32_le",
            "core:sample_rate": sample_rate,
            "core:num_channels": antennas,
            "core:recorder": "gr-vitmimo",
        }
        self._meta, self._count = sigmf.SigMFFile(global_info=info), 0
        self._capture = {"core:frequency": frequency} if frequency else {}
        self.new_capture()
        self._data = data_path.open("xb")

    def new_capture(self) -> None:
        """Mark that samples were lost before the next ones."""
        self._meta.add_capture(self._count, dict(self._capture))
        replace_file(self.meta_path, self._meta.dumps().encode())

    def write(self, samples: np.ndarray) -> None:
        """(samples, antennas)."""
        self._data.write(np.ascontiguousarray(samples, "<c8").data)
        self._data.flush()
        self._count += len(samples)

    def close(self) -> None:
        self._data.close()


class Recording:
    """Needs only the samples and their rate. `fault` says why the file seems cut short, if so."""

    def __init__(self, path: Path, sample_rate: float | None = None) -> None:
        names = get_sigmf_filenames(path)
        if not (path.is_file() or names["meta_fn"].is_file()):
            raise InputError(f"{path}: no such recording")
        self.path, self.fault = path, ""
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                self._file = sigmf.fromfile(str(path), skip_checksum=True)
            self.antennas = antenna_count(self._file.num_channels)
            rate = self._file.get_global_field("core:sample_rate", sample_rate)
            if not (
                self._file.sample_count and self._file.is_complex_data and self._file.data_file
            ):
                raise InputError("it has no complex samples")
            if rate is None:
                raise InputError("it has no sample rate; give one with --sample-rate")
            self.sample_rate = parse_sample_rate(rate)
        except (SigMFError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path}: cannot read the recording: {error}") from error
        if any("Data source" in str(warning.message) for warning in caught):
            self.fault = "the recording is truncated"

    def chunks(self) -> Iterator[np.ndarray]:
        """(samples, antennas) pieces."""
        total = self._file.sample_count
        for start in range(0, total, CHUNK):
            samples = self._file.read_samples(start, min(CHUNK, total - start))
            yield np.asarray(samples, np.complex64).reshape(-1, self.antennas)
