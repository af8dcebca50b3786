"""Writing files so that a crash, a full disk or a taken name loses nothing."""

import os
import tempfile
import uuid
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from vitmimo.errors import InputError

MAX_STEM_BYTES = 240


def check_writable(folder: Path) -> None:
    """Make the folder, and refuse it now if the work's results could not be saved in it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from error


@contextmanager
def beside(target: Path) -> Iterator[Path]:
    """A hidden name beside the target, removed afterwards. An error names the target."""
    target.parent.mkdir(parents=True, exist_ok=True)
    staged = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield staged
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from error
    finally:
        staged.unlink(missing_ok=True)


@contextmanager
def _staged(target: Path, content: bytes) -> Iterator[Path]:
    with beside(target) as staged:
        with staged.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        yield staged


def append_whole(path: Path, content: bytes) -> None:
    """Add to the end of a file. If the disk fills, the file is left as it was."""
    length = path.stat().st_size
    try:
        with path.open("ab") as file:
            file.write(content)
    except OSError:
        os.truncate(path, length)
        raise


def replace_file(path: Path, content: bytes) -> None:
    """Afterwards `path` holds either all of its old content or all of the new."""
    with _staged(path, content) as staged:
        staged.replace(path)


def write_new_file(folder: Path, stem: str, extension: str, content: bytes) -> Path:
    """Write `folder/stem.ext`, or `stem-1.ext` and so on if that is taken. Returns the path.

    The stem may come from a message, so it cannot name another folder.
    """
    flat = "".join("_" if c in "/\\" or c < " " else c for c in stem) or "picture"
    stem = os.fsencode(flat)[:MAX_STEM_BYTES].decode(errors="ignore")

    def named(number: int) -> Path:
        return folder / (f"{stem}-{number}{extension}" if number else f"{stem}{extension}")

    def is_free(number: int) -> bool:
        return not os.path.lexists(named(number))

    with _staged(named(0), content) as staged:
        while True:
            # By halving, since the draws of one picture may have taken thousands of numbers.
            free = next(filter(is_free, (2**power - 1 for power in count())))
            path = named(bisect_left(range(free), True, free // 2, key=is_free))
            with suppress(FileExistsError):
                path.touch(exist_ok=False)
                return staged.replace(path)
