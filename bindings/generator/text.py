"""Names and sentences that the generators of all languages share."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Callable

from registry import Operator, Setting

# The compiler makes these, or they hold graphs, which a call cannot pass.
_INTERNAL = re.compile(
    r"_(cond|foreach|while_loop|delegate|(require_)?sizes|CrossDeviceCopy|sg_.*)"
)


def capitalized(word: str) -> str:
    return word[:1].upper() + word[1:]


def pascal_case(name: str) -> str:
    return "".join(map(capitalized, name.split("_")))


def camel_case(name: str) -> str:
    """Such as batchNorm, ctcLoss and rnn."""
    leading_capitals = r"^([A-Z]+(?![a-z])|[A-Z])"
    return re.sub(leading_capitals, lambda match: match[0].lower(), pascal_case(name))


def wrapped(text: str, prefix: str, later_prefix: str | None = None) -> str:
    """Whole lines of at most 100 columns."""
    later = prefix if later_prefix is None else later_prefix
    return textwrap.fill(text, 100, initial_indent=prefix, subsequent_indent=later) + "\n"


def described(setting: Setting) -> str:
    """Its doc, with its choices and its default."""
    choices = f" One of {', '.join(setting.choices)}." if setting.choices else ""
    default = "" if setting.default is None else f" Default: {setting.default or 'none'}."
    return setting.doc + choices + default


def by_function_name(operators: list[Operator], spell: Callable[[str], str]) -> dict[str, Operator]:
    """Every operator that can be called, under at least one name as `spell` writes it.

    `spell` gets each name without a leading underscore, or for an operator that has none such, its
    own name less the underscore. Where two operators would be spelled alike, as softmax and Softmax
    may, the lowercase name wins. The other is dropped if that operator has a further name, and
    otherwise gains "_layer".
    """
    public: dict[str, list[Operator]] = defaultdict(list)
    for op in operators:
        if not op.name.startswith("_"):
            public[op.own_name].append(op)
    hidden = [op for op in operators if op.name == op.own_name and op.name not in public]
    offered = [op for names in public.values() for op in names]
    offered += [op for op in hidden if not _INTERNAL.fullmatch(op.name)]

    functions: dict[str, Operator] = {}
    for op in sorted(offered, key=lambda op: (not op.name.islower(), op.name)):
        functions.setdefault(spell(op.name.lstrip("_")), op)
    named = {op.own_name for op in functions.values()}
    for op in offered:
        if op.own_name not in named and op.name == op.own_name:
            name = spell(op.name.lstrip("_") + "_layer")
            if op.name.islower() or name in functions:
                raise ValueError(f"The operator {op.name} would be spelled like another")
            functions[name] = op
    return dict(sorted(functions.items()))
