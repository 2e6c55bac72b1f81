"""The C API as text that a compiler checks against the headers.

Prototypes and typedefs are repeated, constants asserted, and structures copied under other names.
Functions that are exported only so that MXNet's programs link are listed in comments.
"""

import ctypes
import re
import subprocess

from mxnet.libinfo import PACKAGE

LIBRARY = PACKAGE / "libmxnet.so"
HEADERS = "".join(
    f"#include <{name}>\n" for name in ("mxnet/c_api.h", "mxnet/c_predict_api.h", "nnvm/c_api.h")
)
FUNCTION = re.compile(r"^(?!typedef)[\w *]+ ((?:MX|NN)\w+)\(", re.MULTILINE)


def compiler(source, *options):
    command = ["cc", "-std=c11", f"-I{PACKAGE / 'include'}", *options, "-xc", "-"]
    return subprocess.run(command, input=HEADERS + source, text=True, capture_output=True)


def statements():
    """Those of our headers, each on one line."""
    parts = re.split(r'^# \d+ "(.*)".*$', compiler("", "-E").stdout, flags=re.MULTILINE)
    pairs = zip(parts[1::2], parts[2::2], strict=True)
    text = " ".join("".join(part for file, part in pairs if file.startswith(str(PACKAGE))).split())
    return [each.strip().replace("( ", "(") for each in re.findall(r"(?:[^;{]|\{.*?\})+;", text)]


def promised(statement):
    if match := re.fullmatch(r"enum (?:\w+ )?\{(.*)\};", statement):
        value = -1
        for name, given in re.findall(r"(\w+)(?: = (-?\d+))?", match[1]):
            value = int(given) if given else value + 1
            yield f'_Static_assert({name} == {value}, "");'
    elif match := re.fullmatch(r"struct (\w+) \{(.*)\};", statement):
        new, old = f"struct {match[1]}", f"struct Promised{match[1]}"
        yield f"{old} {{{match[2]}}};"
        yield f'_Static_assert(sizeof({new}) == sizeof({old}), "");'
        for member in match[2].split(";")[:-1]:
            name = (re.search(r"\(\*+(\w+)\)", member) or re.search(r"(\w+)(\[.*)?$", member))[1]
            yield f'_Static_assert(offsetof({new}, {name}) == offsetof({old}, {name}), "");'
    else:
        yield statement


def describe(earlier=""):
    text = "".join(f"{line}\n" for each in statements() for line in promised(each))
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True)
    undeclared = set(re.findall(r" ((?:MX|NN)\w+)", symbols)) - set(FUNCTION.findall(text))
    return text + "".join(f"// Exported: {name}\n" for name in sorted(undeclared))


def breaks(snapshot):
    functions = FUNCTION.findall(snapshot)
    library = ctypes.CDLL(str(LIBRARY))
    for name in functions + re.findall(r"// Exported: (\w+)", snapshot):
        if not hasattr(library, name):
            yield f"{name} is not exported"
    # Each is used before it is repeated, which would declare it.
    types = re.findall(r"^typedef (?:.*?\(\*?(\w+)\)\(.*|.*?(\w+));", snapshot, re.MULTILINE)
    uses = [f"(void)&{name};" for name in functions] + [f"(void)({a or b}*)0;" for a, b in types]
    source = "\n".join(["#include <stddef.h>", "void use(void) {", *uses, "}", snapshot])
    result = compiler(source, "-fsyntax-only")
    if result.returncode != 0:
        yield result.stderr
