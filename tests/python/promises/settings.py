"""Operators, iterators and commands as text: a line for each, and beneath it one for each setting.

A setting reads `NAME: TYPE` if it is required, and otherwise `NAME: TYPE = DEFAULT`.
"""

import argparse
import inspect
import re

import mxnet as mx
from mxnet import _core, cli


def setting(name, kind, default):
    return f"  {name}: {kind}" + ("" if default is None else f" = {default or repr('')}")


def describe_operators(earlier=""):
    lines = []
    for op in map(_core.find_operator, sorted(_core.list_operators())):
        names = " ".join([op.name, *sorted(op.aliases)])
        lines.append(f"{names} ({'*' * op.is_variadic}{', '.join(op.inputs)})")
        lines += [setting(each.name, each.type, each.default) for each in op.attributes]
    return "\n".join([*lines, ""])


def describe_iterators(earlier=""):
    lines = []
    for name in sorted(
        name
        for name, each in vars(mx.io._native).items()
        if inspect.isfunction(each) and "Iter" in name
    ):
        lines.append(f"{name} ()")
        lines += [setting(*each[:3]) for each in _core.describe_iterator(name)[1]]
    return "\n".join([*lines, ""])


def describe_commands(earlier=""):
    (commands,) = (a for a in cli._parser()._actions if isinstance(a, argparse._SubParsersAction))
    lines = []
    for name, parser in commands.choices.items():
        operands = [f"{a.dest}{a.nargs or ''}" for a in parser._actions if not a.option_strings]
        lines.append(f"{name} ({', '.join(operands)})")
        for action in parser._actions:
            if isinstance(action, argparse._HelpAction):
                continue
            kind = "flag" if action.nargs == 0 else f"value{action.nargs or ''}"
            if action.choices:
                kind = "{" + ", ".join(map(repr, action.choices)) + "}"
            default = None if action.required else repr(action.default)
            lines += [setting(flag, kind, default) for flag in action.option_strings]
    return "\n".join([*lines, ""])


def parsed(text):
    """For each name, its inputs, and its settings' types and defaults."""
    found = {}
    for line in text.splitlines():
        if match := re.fullmatch(r"(\S.*) \((.*)\)", line):
            settings = {}
            found |= dict.fromkeys(match[1].split(), (match[2], settings))
        else:
            name, kind, default = re.fullmatch(r"  (\S+): (.*?)(?: = (.*))?", line).groups()
            settings[name] = kind, default
    return found


def values_of(kind):
    return set(re.split(r", | or ", re.sub("[{}]", "", kind)))


def breaks(old_text, new_text, has_order=False):
    """`has_order` tells that settings can be given by position."""
    current = parsed(new_text)
    for name, (old_inputs, old) in parsed(old_text).items():
        if name not in current:
            yield f"{name} is gone"
            continue
        inputs, new = current[name]
        if inputs != old_inputs:
            yield f"{name} took ({old_inputs}), and takes ({inputs})"
        if has_order and old.keys() <= new.keys() and list(new)[: len(old)] != list(old):
            yield f"{name} has its settings in another order"
        for key, (kind, default) in old.items():
            if key not in new:
                yield f"{name} has lost {key}"
            elif not values_of(kind) <= values_of(new[key][0]):
                yield f"{key} of {name} took {kind}, and takes {new[key][0]}"
            elif default not in (None, new[key][1]):
                yield f"{key} of {name} was {default} by default, and is {new[key][1]}"
        for key in new.keys() - old.keys():
            if new[key][1] is None:
                yield f"{name} now requires {key}"
