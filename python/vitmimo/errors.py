"""The one exception that means "your input is wrong", as opposed to a fault in the program."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np


class InputError(ValueError):
    """A file, message or setting cannot be used. The text names the cause."""


def check_array(
    what: str, array: "np.ndarray", dtype: type, shape: tuple[int | None, ...], finite: bool = True
) -> None:
    """Refuse another type, another shape (None stands for any length), NaN or infinity."""
    fits = array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    if array.dtype != dtype or not fits:
        wanted = ", ".join("any" if length is None else str(length) for length in shape)
        raise InputError(
            f"{what} must be {dtype.__name__} of shape ({wanted}), not {array.dtype} {array.shape}"
        )
    if finite and array.dtype.kind in "fc" and not abs(complex(array.sum())) < float("inf"):
        raise InputError(f"{what} must not hold NaN or infinity")
