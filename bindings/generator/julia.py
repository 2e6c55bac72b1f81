"""The functions of the Julia package's module Ops, with their docstrings."""

import re

from registry import Operator, Setting
from text import by_function_name, described, wrapped

_RESERVED = ("begin", "end")
_LITERALS = {"None": "nothing", "True": "true", "False": "false"}


def _keyword(setting: Setting) -> str:
    name = f'var"{setting.name}"' if setting.name in _RESERVED else setting.name
    if setting.default is None:
        return name
    is_word = setting.kind in ("enum", "string")
    value = f'"{setting.default}"' if is_word else setting.default
    return f"{name} = {_LITERALS.get(setting.default, value)}"


def _definition(name: str, op: Operator) -> str:
    settings = op.required + op.optional
    call = ", ".join(op.inputs) + ("..." if op.is_variadic else "")
    if settings:
        call += "; " + ", ".join(map(_keyword, settings))
    doc = f"    Ops.{name}({call})\n\n{wrapped(op.doc, '')}"
    if settings:
        doc += "\n# Settings\n"
        doc += "".join(wrapped(f"`{s.name}`: {described(s)}", "- ", "  ") for s in settings)
    # Markdown would take underscores and stars for emphasis.
    prose = re.compile(r"(^    .*|`[^`]*`)|([_*$\\])", re.MULTILINE)
    doc = prose.sub(lambda match: match[1] or "\\" + match[2], doc)
    escaped = re.sub(r'[\\$"]', r"\\\g<0>", doc)
    inputs = "" if op.is_variadic else ", ".join(f'"{each}"' for each in op.inputs)
    return f'"""\n{escaped}"""\nconst {name} = Operator("{op.name}", String[{inputs}])\n'


def files(operators: list[Operator]) -> dict[str, str]:
    functions = by_function_name(operators, lambda name: name)
    parts = ["# Generated from Sennit's registry of operators.\n"]
    parts.append(wrapped(", ".join(functions), "public ", "    "))
    parts += [_definition(name, op) for name, op in functions.items()]
    return {"generated.jl": "\n".join(parts)}
