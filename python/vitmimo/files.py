"""Writing files so that a crash, a full disk or a taken name loses nothing."""

import itertools
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MAX_STEM_BYTES = 200


@contextmanager
def _staged(folder: Path, content: bytes) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    staged = folder / f".{uuid.uuid4().hex}.part"
    try:
        with staged.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        yield staged
    finally:
        staged.unlink(missing_ok=True)


def replace_file(path: Path, content: bytes) -> None:
    """Afterwards `path` holds either all of its old content or all of the new."""
    with _staged(path.parent, content) as staged:
        staged.replace(path)


def write_new_file(folder: Path, stem: str, extension: str, content: bytes) -> Path:
    """Write `folder/stem.ext`, or `stem-1.ext` and so on if that is taken. Returns the path.

    The stem may come from a message, so it cannot name another folder.
    """
    flat = "".join("_" if c in "/\\" or c < " " else c for c in stem) or "picture"
    stem = os.fsdecode(os.fsencode(flat)[:MAX_STEM_BYTES])
    with _staged(folder, content) as staged:
        for attempt in itertools.count():
            path = folder / f"{stem}{f'-{attempt}' if attempt else ''}{extension}"
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                continue
            return staged.replace(path)
    raise AssertionError("unreachable")
