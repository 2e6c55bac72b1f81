"""The R package's mx.nd.* and mx.symbol.* functions, with one help page for each operator."""

import re
from collections import defaultdict
from typing import NamedTuple

from registry import Operator, Setting
from text import by_function_name, described, wrapped

_RESERVED = {"break", "else", "for", "function", "if", "in", "next", "repeat", "while"}
_KINDS = {
    "bool": "\\code{TRUE} or \\code{FALSE}.",
    "int": "A whole number.",
    "float": "A number.",
    "string": "A string.",
    "enum": "A string.",
    "ints": "Whole numbers, which are \\link[=mxnet-package]{reversed}.",
    "floats": "Numbers.",
}


class _Function(NamedTuple):
    name: str
    op: Operator
    runner: str  # The function in R/invoke.R that does the work.
    extra: str  # Its last argument.


def _parameters(op: Operator) -> list[str]:
    """Settings follow the inputs by position too, unless there may be any number of those."""
    settings = [each.name for each in op.settings if each.name != op.count_key]
    names = [*op.inputs, "...", *settings] if op.is_variadic else [*op.inputs, *settings, "..."]
    return [f"`{name}`" if name in _RESERVED else name for name in names]


def _formals(function: _Function) -> str:
    names = [*_parameters(function.op), function.extra]
    return ", ".join(name if name == "..." else f"{name} = NULL" for name in names)


def _definition(function: _Function) -> str:
    given = ", ".join(n if n == "..." else f"{n} = {n}" for n in _parameters(function.op))
    call = f'{function.runner}("{function.op.name}", list({given}), {function.extra})'
    return f"{function.name} <- function({_formals(function)}) {{\n  {call}\n}}\n"


def _rd(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"\\samp{\1}", re.sub(r"[\\%{}]", r"\\\g<0>", text))


def _setting_item(setting: Setting) -> str:
    required = " Required." if setting.default is None else ""
    return f"\\item{{{setting.name}}}{{{_KINDS[setting.kind]} {_rd(described(setting))}{required}}}"


def _page(functions: list[_Function]) -> str:
    op = functions[0].op
    several = " Several come as a list, or as further arguments." if op.is_variadic else ""
    items = [f"\\item{{{name}}}{{An array, or a symbol.{several}}}" for name in op.inputs]
    items += [_setting_item(each) for each in op.settings if each.name != op.count_key]
    return "\n".join(
        [
            f"\\name{{{functions[0].name}}}",
            *(f"\\alias{{{each.name}}}" for each in functions),
            f"\\title{{The Operator {op.name}}}",
            f"\\description{{{_rd(op.doc)}}}",
            "\\usage{",
            *(wrapped(f"{each.name}({_formals(each)})", "", "  ") for each in functions),
            "}",
            "\\arguments{",
            *items,
            "\\item{\\dots}{The same arguments, with dots for underscores.}",
            "\\item{out}{An array or a list of arrays, to receive the results.}",
            "\\item{name}{The name of the new node.}",
            "}",
            "\\value{An array, a list of arrays, or a symbol.}",
            "\\note{Shapes and axes in this text are in \\link[=mxnet-package]{Sennit's order}.}",
            *(["\\keyword{internal}"] if ".internal." in functions[0].name else []),
            "",
        ]
    )


def files(operators: list[Operator]) -> dict[str, str]:
    public = {op.name for op in operators if not op.name.startswith("_")}
    by_operator: dict[str, list[_Function]] = defaultdict(list)
    for op in by_function_name(operators, str).values():
        stem = op.name.removeprefix("_contrib_")
        if stem.startswith("_") or (stem in public and stem != op.name):
            stem = "internal." + op.name.lstrip("_")
        by_operator[op.own_name] += [
            _Function("mx.nd." + stem.replace("_", "."), op, "invoke", "out"),
            _Function("mx.symbol." + stem, op, "compose", "name"),
        ]

    code = [_definition(each) for functions in by_operator.values() for each in functions]
    result = {"R/operators.R": "# Generated from Sennit's registry.\n\n" + "\n".join(code)}
    for functions in by_operator.values():
        # Some file systems cannot tell softmax from Softmax.
        stem = re.sub("[A-Z]", lambda match: "-" + match[0].lower(), functions[0].name)
        result[f"man/{stem}.Rd"] = _page(functions)
    return result
