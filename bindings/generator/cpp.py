"""mxnet-cpp/op.h: a function for each operator whose name has no leading underscore."""

import re
from collections.abc import Iterator

from registry import Operator, Setting
from text import capitalized, described, pascal_case, wrapped

TYPES = {
    "bool": "bool",
    "int": "int64_t",
    "float": "double",
    "string": "std::string",
    "ints": "Shape",
    "floats": "std::vector<double>",
}
FRAME = """\
// A function for each operator, which adds a node to a graph. Generated from Sennit's registry.
#pragma once

#include <mxnet-cpp/symbol.h>

namespace mxnet::cpp {{

{}
}}  // namespace mxnet::cpp
"""


def enum_name(op: Operator, setting: Setting) -> str:
    return capitalized(op.name) + pascal_case(setting.name)


def enumeration(name: str, choices: list[str]) -> str:
    members = ", ".join("k" + capitalized(re.sub(r"\W", "_", each)) for each in choices)
    texts = ", ".join(f'"{each}"' for each in choices)
    return (
        f"enum class {name} {{ {members} }};\n"
        f"inline std::string ToText({name} value) {{\n"
        f"  constexpr const char* kTexts[] = {{{texts}}};\n"
        f"  return kTexts[static_cast<int>(value)];\n}}\n"
    )


def parameter(op: Operator, setting: Setting) -> tuple[str, str, str]:
    """Its declaration, its default if it has one, and the method that passes it on."""
    plain = setting.type.removesuffix(" or None")
    kind = enum_name(op, setting) if setting.choices else TYPES[setting.kind]
    optional = f"const std::optional<{kind}>& {setting.name}"
    if setting.default is None and setting.name != op.count_key:
        return (
            optional if plain != setting.type else f"const {kind}& {setting.name}",
            "",
            "SetParam",
        )
    if plain != setting.type and setting.default != "None":  # So an empty one must mean None.
        value = str(setting.default).strip("()").rstrip(",").lower()
        return optional, f" = {kind}({value})", "SetParam"
    return optional, " = {}", "SetParamIfGiven"


def comment(op: Operator) -> str:
    settings = (wrapped(f"{s.name}: {described(s)}", "//   ", "//     ") for s in op.settings)
    return wrapped(op.doc, "// ") + "".join(settings)


def functions(op: Operator) -> str:
    """With a name for the node, and without. Required settings come before the others."""
    names = list(op.inputs)
    if op.is_variadic:
        declared, body = [f"const std::vector<Symbol>& {names[0]}"], f"({names[0]})"
    else:
        declared = [f"const Symbol& {name}" for name in names]
        body = "".join(f'\n      .SetInput("{name}", {name})' for name in names)
    for setting in sorted(op.settings, key=lambda each: parameter(op, each)[1] != ""):
        declaration, default, method = parameter(op, setting)
        names.append(setting.name)
        declared.append(declaration + default)
        body += f'\n      .{method}("{setting.name}", {setting.name})'
    separator = ",\n    "
    text = (
        f"{comment(op)}inline Symbol {op.name}(\n    "
        f"{separator.join(['const std::string& symbol_name', *declared])}) {{\n"
        f'  return Operator("{op.name}"){body}\n      .CreateSymbol(symbol_name);\n}}\n'
    )
    if op.inputs:  # Without any, a first setting of 0 could be a name too.
        text += (
            f"inline Symbol {op.name}(\n    {separator.join(declared)}) {{\n"
            f"  return ::mxnet::cpp::{op.name}(std::string(), {', '.join(names)});\n}}\n"
        )
    return text


def definitions(operators: list[Operator]) -> Iterator[str]:
    enumerations: dict[str, list[str]] = {}  # Pad and pad share theirs.
    for op in operators:
        for setting in op.settings:
            name = enum_name(op, setting)
            if setting.choices and name not in enumerations:
                yield enumeration(name, enumerations.setdefault(name, setting.choices))
            assert not setting.choices or enumerations[name] == setting.choices, name
        yield functions(op)


def files(operators: list[Operator]) -> dict[str, str]:
    public = [op for op in operators if not op.name.startswith("_")]
    return {"op.h": FRAME.format("\n".join(definitions(public)))}
