"""A call that is valid for a class or function on the oracle means the same here."""

import dis
import importlib
import inspect
import re

from probes import signatures

# The oracle fixes these folders when it is imported; here None looks up MXNET_HOME at the call.
LATE_DEFAULTS = {"root"}


# Why public names of the oracle may be absent, and patterns for their whole paths after "mxnet.".
ABSENT = {
    "the bridges to Torch7 and TVM": [r"(torch|tvmop|space)(\..*)?"],
    "these gradients list no inputs, so every call of them fails in MXNet 1.9.1": [
        r".*contrib.*\.backward_(hawkesll|index_copy|quadratic)"
    ],
    "they are folders and files of the wheel that define nothing": [r"api|cython|libmxnet"],
    "they stand in for packages that the oracle's environment lacks": [
        r"notebook(\.callback)?\.(\w+_Failed_To_Import|bokeh|pd)"
    ],
}
# Why signatures may differ, with patterns as above.
DIFFERENT = {
    "the oracle's take a pointer into its library": [
        r".*\.(CudaKernel|Executor|KVStore)\.__init__"
    ],
    "the oracle shows other parameters than it takes": [
        r"numpy_extension\.(constraint_check|nonzero|reshape)"
    ],
    "the default is another spelling of the same": [
        r"rnn\.(rnn_cell\.)?Conv\w+Cell\.__init__",
        r"symbol\.numpy\.zeros",
    ],
    "the oracle's default scale is 0 for symbols, and 1 for arrays": [
        r"symbol\.numpy\.random\.rayleigh"
    ],
}


def has(module, path):
    """A class also has the attributes that its methods give to its instances."""
    name, _, member = path.partition(".")
    if not hasattr(module, name):
        return False
    cls = getattr(module, name)
    if not member or hasattr(cls, member):
        return True
    methods = [method for _, method in inspect.getmembers(cls, inspect.isfunction)]
    steps = (step for method in methods for step in dis.get_instructions(method))
    return any((step.opname, step.argval) == ("STORE_ATTR", member) for step in steps)


def missing_paths(module, names):
    try:
        found = importlib.import_module(module)
    except ImportError:
        return [module]
    lacking = [name for name in names if not has(found, name)]
    return [f"{module}.{name}" for name in lacking if name.rpartition(".")[0] not in lacking]


def assert_explained(faults, reasons):
    """Each of the paths has a pattern, and each pattern a path."""
    patterns = [pattern for group in reasons.values() for pattern in group]
    paths = {path.removeprefix("mxnet."): fault for path, fault in faults.items()}
    explained = re.compile("|".join(patterns)).fullmatch
    assert {path: fault for path, fault in paths.items() if not explained(path)} == {}
    assert [each for each in patterns if not any(re.fullmatch(each, path) for path in paths)] == []


def test_no_public_name_is_missing(oracle):
    modules = oracle.call(signatures.public_names).items()
    assert_explained({path: "absent" for each in modules for path in missing_paths(*each)}, ABSENT)


def disagreement(ours, theirs):
    """The first of the oracle's parameters that is missing, misplaced or has another default."""
    for position, (name, kind, default) in enumerate(theirs):
        if kind.startswith("VAR_") or name in ("self", "cls", "_"):
            continue
        if position < len(ours) and ours[position][1] == "VAR_POSITIONAL":
            return None  # It passes its arguments on.
        if position >= len(ours) or ours[position][0] != name:
            return f"{name} is not parameter {position}"
        if kind == "POSITIONAL_OR_KEYWORD" != ours[position][1]:
            return f"{name} is {ours[position][1]}"
        if default is not None and ours[position][2] != default and name not in LATE_DEFAULTS:
            return f"{name} defaults to {ours[position][2]}, not {default}"
    return None


def test_signatures(oracle):
    faults, compared = {}, 0
    for (module, path), theirs in oracle.call(signatures.python_signatures).items():
        if theirs is not None and (ours := signatures.python_signature(module, path)) is not None:
            compared += 1
            if fault := disagreement(ours, theirs):
                faults[f"{module}.{path}"] = fault
    assert compared > 5000
    assert_explained(faults, DIFFERENT)
