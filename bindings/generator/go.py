"""The Go package op: for each operator a function, and a method for each optional setting."""

from registry import Operator, Setting
from text import by_function_name, camel_case, described, pascal_case, wrapped

TYPES = {
    "bool": "bool",
    "int": "int",
    "float": "float64",
    "string": "string",
    "enum": "string",
    "ints": "[]int",
    "floats": "[]float64",
}
KEYWORDS = {"default", "func", "map", "range", "select", "type", "var"}
FRAME = """\
// Code generated from Sennit's registry of operators. DO NOT EDIT.

package op

import "sennit/mxnet"
{}"""


def parameter(name: str) -> str:
    spelled = camel_case(name)
    return spelled + "Arg" if spelled in KEYWORDS else spelled


def required_type(setting: Setting) -> str:
    """Nil stands for None, so a number that may be None is a pointer."""
    kind = TYPES[setting.kind]
    return f"*{kind}" if setting.is_nullable and setting.kind in ("bool", "int", "float") else kind


def constructor(name: str, op: Operator) -> str:
    declared = [f"{parameter(each.name)} {required_type(each)}" for each in op.required]
    if op.derives_is_int:
        declared[declared.index("scalar float64")] = "scalar T"
    if op.is_variadic:
        declared.insert(0, f"{parameter(op.inputs[0])} []mxnet.Operand")
        call = f'mxnet.NewCall("{op.name}", {parameter(op.inputs[0])}...)'
    else:
        declared[:0] = [f"{parameter(each)} mxnet.Operand" for each in op.inputs]
        call = f'mxnet.NewCall("{op.name}")'
        call += "".join(f'.Input("{each}", {parameter(each)})' for each in op.inputs)
    call += "".join(f'.Set("{each.name}", {parameter(each.name)})' for each in op.required)
    if op.derives_is_int:
        call += '.Set("is_int", isInteger[T]())'
    doc = wrapped(f"{name} is the operator {op.name}. {op.doc}", "// ")
    if op.required:
        doc += "//\n" + "".join(
            wrapped(f"{parameter(each.name)}: {described(each)}", "//   - ", "//     ")
            for each in op.required
        )
    generic = "[T Number]" if op.derives_is_int else ""
    signature = f"{name}{generic}({', '.join(declared)}) {name}Call"
    return f"{doc}func {signature} {{\n\treturn {name}Call{{{call}}}\n}}\n"


def method(call: str, setting: Setting) -> str:
    name, kind = pascal_case(setting.name), TYPES[setting.kind].replace("[]", "...")
    if setting.name == "ctx":
        kind = "mxnet.Device"
    return (
        wrapped(f"{name} sets {setting.name}. {described(setting)}", "// ")
        + f"func (c {call}) {name}(value {kind}) {call} {{\n"
        + f'\treturn {call}{{c.Set("{setting.name}", {listed(setting)})}}\n}}\n'
    )


def listed(setting: Setting) -> str:
    """A method's value. No numbers at all make an empty list, where nil would be None."""
    is_list = setting.kind in ("ints", "floats")
    return f"append({TYPES[setting.kind]}{{}}, value...)" if is_list else "value"


def definitions(name: str, op: Operator) -> list[str]:
    call = f"{name}Call"
    return [
        f"// {call} is what {name} returns.\ntype {call} struct{{ *mxnet.Call }}\n",
        constructor(name, op),
        *(method(call, each) for each in op.optional),
    ]


def files(operators: list[Operator]) -> dict[str, str]:
    functions = by_function_name([op.with_required_scalar() for op in operators], pascal_case)
    parts = [f"\n{part}" for name, op in functions.items() for part in definitions(name, op)]
    return {"op/operators.go": FRAME.format("".join(parts))}
