"""The one exception that means "your input is wrong", as opposed to a fault in the program."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np


class InputError(ValueError):
    """A file, message or setting cannot be used. The text names the cause."""


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Whatever reading a file raises inside this block becomes an `InputError` that names it.

    Decoders raise almost any type of exception on a damaged file.
    """
    try:
        yield
    except MemoryError as error:
        raise InputError(f"{name}: there is not enough memory to read it") from error
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise InputError(f"{name}: {cause.removeprefix(f'{name}: ')}") from error


def check_array(
    what: str, array: "np.ndarray", dtype: type, shape: tuple[int | None, ...], finite: bool = True
) -> None:
    """Refuse another type, another shape (None stands for any length), NaN or infinity."""
    fits = array.shape == shape or (
        array.ndim == len(shape)
        and all(wanted in (None, n) for wanted, n in zip(shape, array.shape, strict=True))
    )
    if array.dtype != dtype or not fits:
        wanted = ", ".join("any" if length is None else str(length) for length in shape)
        raise InputError(
            f"{what} must be {dtype.__name__} of shape ({wanted}), not {array.dtype} {array.shape}"
        )
    if finite and array.dtype.kind in "fc" and array.size:
        reals = array.ravel("K").view(array.real.dtype)
        if not -math.inf < reals.min() <= reals.max() < math.inf:
            raise InputError(f"{what} must not hold NaN or infinity")
