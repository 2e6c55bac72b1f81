"""Reads the operators of a libmxnet.so through its C API, for the generators of bindings."""

import ctypes
import re
from ctypes import POINTER, byref, c_char_p, c_uint, c_void_p
from typing import Literal, NamedTuple

Kind = Literal["bool", "int", "float", "string", "enum", "ints", "floats"]
_KINDS: dict[str, Kind] = {
    "boolean": "bool",
    "int": "int",
    "float": "float",
    "string": "string",
    "enum": "enum",
    "Shape": "ints",
    "Shape(tuple)": "ints",
    "tuple of <float>": "floats",
}


class Setting(NamedTuple):
    name: str
    type: str  # Such as "int", "Shape(tuple)" or "float or None". "enum" if there are choices.
    choices: list[str]  # "None" may be among them.
    default: str | None  # None if the setting is required.
    doc: str

    @property
    def kind(self) -> Kind:
        return _KINDS[self.type.removesuffix(" or None")]

    @property
    def is_nullable(self) -> bool:
        """Whether it takes the text "None"."""
        return self.type.endswith(" or None") or "None" in self.choices


class Operator(NamedTuple):
    name: str
    own_name: str  # The same for an operator and its aliases.
    doc: str
    inputs: list[str]
    is_variadic: bool  # Whether its one input stands for any number of them.
    count_key: str  # The setting that counts those, which may be left out. Often empty.
    settings: list[Setting]
    derives_is_int: bool = False  # See `with_required_scalar`.

    @property
    def required(self) -> list[Setting]:
        return [s for s in self.settings if s.default is None and s.name != self.count_key]

    @property
    def optional(self) -> list[Setting]:
        """The others, but for the count of the inputs, which the library fills in."""
        return [s for s in self.settings if s.default is not None and s.name != self.count_key]

    def with_required_scalar(self) -> "Operator":
        """The number of an operator such as _mul_scalar, as an operand that cannot be left out.

        Its `is_int` leaves the settings, and is to follow from the type of that number: by default,
        an array of integers would cut a fraction off.
        """
        if not self.name.endswith("scalar"):
            return self
        kept = [s for s in self.settings if s.name != "is_int"]
        return self._replace(
            settings=[s._replace(default=None) if s.name == "scalar" else s for s in kept],
            derives_is_int=len(kept) < len(self.settings),
        )


def _setting(name: str, described: str, doc: str) -> Setting:
    match = re.fullmatch(r"(.*), (?:required|optional, default='?(.*?)'?)", described)
    assert match, described
    kind, default = match.groups()
    if not kind.startswith("{"):
        return Setting(name, kind, [], default, doc)
    return Setting(name, "enum", [each.strip("'") for each in kind[1:-1].split(", ")], default, doc)


def read_operators(library_path: str) -> list[Operator]:
    """One for each name, aliases included, in the order of the names."""
    library = ctypes.CDLL(library_path)
    library.MXGetLastError.restype = c_char_p

    def check(status: int) -> None:
        if status != 0:
            raise RuntimeError(library.MXGetLastError().decode())

    def describe(name: bytes) -> Operator:
        op, count = c_void_p(), c_uint()
        own_name, doc, count_key = c_char_p(), c_char_p(), c_char_p()
        columns = [POINTER(c_char_p)() for _ in ("names", "types", "docs")]
        check(library.NNGetOpHandle(name, byref(op)))
        results = map(byref, (own_name, doc, count, *columns, count_key))
        check(library.MXSymbolGetAtomicSymbolInfo(op, *results, None))
        rows = [[column[i].decode() for column in columns] for i in range(count.value)]
        inputs = [row for row in rows if row[1].startswith("NDArray")]
        return Operator(
            name.decode(),
            (own_name.value or b"").decode(),
            (doc.value or b"").decode(),
            [row[0] for row in inputs],
            any(row[1].endswith("[]") for row in inputs),
            (count_key.value or b"").decode(),
            [_setting(*row) for row in rows[len(inputs) :]],
        )

    num_names, names = c_uint(), POINTER(c_char_p)()
    check(library.MXListAllOpNames(byref(num_names), byref(names)))
    return [describe(name) for name in sorted(names[: num_names.value])]
