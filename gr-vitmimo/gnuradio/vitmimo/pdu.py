"""The library's messages as standard PDUs: a dictionary and a uniform vector.

The vector is the message's first field if that is an array, and `shape` holds its shape. The
dictionary's `kind` names the message, and the other fields keep their names.
"""

import ctypes
import dataclasses
import types
import typing
from functools import cache
from typing import Any

import numpy as np
import pmt

from vitmimo.errors import InputError
from vitmimo.link import messages
from vitmimo.mimo.plan import Report

KINDS = (
    messages.Picture,
    messages.Encoded,
    messages.Precoded,
    messages.Burst,
    messages.Received,
    messages.Estimated,
    Report,
    messages.Equalized,
    messages.Lost,
)
_VECTORS = {
    np.dtype(dtype): (getattr(pmt, f"make_{tag}vector"), getattr(pmt, f"is_{tag}vector"))
    for tag, dtype in {"u8": "u1", "s8": "i1", "s32": "i4", "f32": "f4", "c32": "c8"}.items()
}
_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _items(vector: Any, dtype: np.dtype) -> np.ndarray:
    """A view that is valid while the vector lives. PMT's own conversions go item by item."""
    if not (size := pmt.length(vector) * dtype.itemsize):
        return np.empty(0, dtype)
    start = _address(pmt.uniform_vector_writable_elements(vector, 0), None)
    memory = {"data": (start, False), "shape": (size,), "typestr": "|u1", "version": 3}
    return np.asarray(types.SimpleNamespace(__array_interface__=memory)).view(dtype)


def _to_vector(array: np.ndarray) -> Any:
    vector = _VECTORS[array.dtype][0](array.size, 0)
    _items(vector, array.dtype).reshape(array.shape)[...] = array
    return vector


def _from_vector(vector: Any, shape: Any) -> np.ndarray:
    if not pmt.is_uniform_vector(vector):
        raise InputError("an array must be a uniform vector")
    dtype = next((dtype for dtype, (_, holds) in _VECTORS.items() if holds(vector)), None)
    if dtype is None:
        raise InputError("a vector must be of type u8, s8, s32, f32 or c32")
    flat = _items(vector, dtype).copy()
    try:
        return flat.reshape(tuple(pmt.to_python(shape)))
    except (TypeError, ValueError):
        raise InputError(f"`shape` is {shape}, but the vector has {len(flat)} items") from None


def _shape(array: np.ndarray) -> Any:
    return pmt.make_tuple(*map(pmt.from_long, array.shape))


@cache
def _fields(kind: Any) -> dict[str, tuple[type, Any, bool]]:
    """Each field's type, its key, and whether it may be left out."""
    found = {}
    for field in dataclasses.fields(kind):
        hint: Any = field.type
        if isinstance(hint, types.UnionType):
            hint = typing.get_args(hint)[0]
        found[field.name] = hint, pmt.intern(field.name), field.default is not dataclasses.MISSING
    return found


_SCALARS: dict[type, tuple[Any, Any, Any]] = {
    bool: (lambda value: pmt.from_bool(bool(value)), pmt.is_bool, pmt.to_bool),
    int: (lambda value: pmt.from_long(int(value)), pmt.is_integer, pmt.to_long),
    float: (
        lambda value: pmt.from_double(float(value)),
        lambda p: pmt.is_real(p) or pmt.is_integer(p),
        pmt.to_double,
    ),
    str: (
        lambda text: pmt.intern(text.encode(errors="replace").decode()),
        pmt.is_symbol,
        pmt.symbol_to_string,
    ),
}
_KIND, _SHAPE = pmt.intern("kind"), pmt.intern("shape")


def to_dict(record: Any, skip: str = "") -> Any:
    """A dataclass as a PMT dictionary. An array in it becomes the pair (shape . vector)."""
    entries = pmt.make_dict()
    for name, (hint, key, _) in _fields(record.__class__).items():
        if (value := getattr(record, name)) is None or name == skip:
            continue
        if hint is np.ndarray:
            packed = pmt.cons(_shape(value), _to_vector(value))
        else:
            packed = _SCALARS[hint][0](value) if hint in _SCALARS else to_dict(value)
        entries = pmt.dict_add(entries, key, packed)
    return entries


def from_dict(kind: Any, entries: Any, **given: Any) -> Any:
    """The inverse of `to_dict`. Keys that `kind` does not have are ignored."""
    if not pmt.is_dict(entries):
        raise InputError(f"a {kind.__name__} must be a dictionary")
    for name, (hint, key, optional) in _fields(kind).items():
        if name in given:
            continue
        if not pmt.dict_has_key(entries, key):
            if optional:
                continue
            raise InputError(f"a {kind.__name__} needs `{name}`")
        packed = pmt.dict_ref(entries, key, pmt.PMT_NIL)
        if dataclasses.is_dataclass(hint):
            given[name] = from_dict(hint, packed)
        elif hint is np.ndarray and pmt.is_pair(packed):
            given[name] = _from_vector(pmt.cdr(packed), pmt.car(packed))
        elif hint in _SCALARS and _SCALARS[hint][1](packed):
            given[name] = _SCALARS[hint][2](packed)
        else:
            raise InputError(f"a {kind.__name__}'s `{name}` must be of type {hint.__name__}")
    return kind(**given)


def _bulk(kind: type) -> str:
    name, (hint, *_) = next(iter(_fields(kind).items()))
    return name if hint is np.ndarray else ""


def to_pdu(message: Any) -> Any:
    """One of the library's messages as a PDU."""
    bulk = _bulk(type(message))
    array = getattr(message, bulk) if bulk else np.empty(0, np.uint8)
    meta = pmt.dict_add(to_dict(message, skip=bulk), _SHAPE, _shape(array))
    meta = pmt.dict_add(meta, _KIND, pmt.intern(type(message).__name__))
    return pmt.cons(meta, _to_vector(array))


def kind_named(name: str, kinds: tuple[type, ...]) -> type:
    """The kind of message that has this name, which must be among those expected."""
    known = {kind.__name__: kind for kind in kinds}
    if name not in known:
        raise InputError(f"expected a PDU of kind {' or '.join(known)}, not {name}")
    return known[name]


def from_pdu(pdu: Any, *kinds: type) -> Any:
    """The message in a PDU, which must be of one of the kinds; the first, if it does not say.

    With no kinds it may be any of the library's messages, and is a `Picture` if it does not say.
    """
    kinds = kinds or KINDS
    if not (pmt.is_pair(pdu) and pmt.is_dict(pmt.car(pdu)) and pmt.is_uniform_vector(pmt.cdr(pdu))):
        raise InputError("not a PDU: expected a pair of a dictionary and a uniform vector")
    meta = pmt.car(pdu)
    kind = kind_named(str(pmt.dict_ref(meta, _KIND, pmt.intern(kinds[0].__name__))), kinds)
    bulk = _bulk(kind)
    shape = pmt.dict_ref(meta, _SHAPE, pmt.PMT_NIL)
    return from_dict(kind, meta, **{bulk: _from_vector(pmt.cdr(pdu), shape)} if bulk else {})
