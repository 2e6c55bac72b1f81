"""The operators for Java, with a class of options for each, and for Scala, with defaults."""

import html
import re
from typing import NamedTuple

from registry import Operator, Setting
from text import by_function_name, camel_case, capitalized, described, wrapped


class Type(NamedTuple):
    java: str
    nullable_java: str
    scala: str


TYPES = {
    "bool": Type("boolean", "Boolean", "Boolean"),
    "int": Type("long", "Number", "Long"),
    "float": Type("double", "Number", "Double"),
    "string": Type("String", "String", "String"),
    "enum": Type("String", "String", "String"),
    "ints": Type("long[]", "long[]", "Ints"),
    "floats": Type("double[]", "double[]", "Seq[Double]"),
    "dtype": Type("DType", "DType", "DType"),
    "device": Type("Device", "Device", "Device"),
}
SCALA_KEYWORDS = {"match", "object", "type", "val", "var"}
NOTICE = "// Generated from Sennit's registry of operators. Do not edit.\n"

JAVA_OPERATORS = """\
package sennit;

import static java.util.Arrays.asList;

import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Every operator. Its method takes the inputs, the required settings, and perhaps a function that
 * chooses the optional ones. An input that the settings do not call for is null.
 *
 * @param <T> the type of the inputs
 * @param <R> what a call returns
 */
public abstract class Operators<T, R> {
  Operators() {}

  /**
   * Calls an operator by its name in the registry. A setting is a number, a boolean, a text, a
   * {@link DType}, a {@link Device}, null for None, or an array or a list of those.
   */
  public abstract R call(String name, List<T> inputs, Map<String, ?> settings);
%s}
"""
JAVA_OPTIONS = """\
package sennit;

/** The optional settings of each of the {@link Operators}. */
public final class Options {
  private Options() {}
%s}
"""
SCALA_OPERATORS = """\
package sennit.scaladsl

import sennit.{DType, Device}

/** Every operator, on inputs of type `In`. Leave out those that the settings do not call for. */
class Ops[In >: Null, Out] private[scaladsl] (run: Calls.Run[In, Out]) extends Calls(run) {
%s}
"""


def kind_of(setting: Setting) -> str:
    if setting.name == "ctx":
        return "device"
    return "dtype" if setting.name.endswith("dtype") and setting.choices else setting.kind


def overloads(op: Operator) -> list[Operator]:
    """One that takes a double and one that takes a long, where that decides the result's type."""
    if not op.derives_is_int:
        return [op]
    integral = [s._replace(type="int") if s.name == "scalar" else s for s in op.settings]
    return [op, op._replace(settings=integral)]


def takes_integer(op: Operator) -> str:
    return str(any(s.name == "scalar" and s.kind == "int" for s in op.settings)).lower()


def doc_comment(paragraph: str, tags: list[str], indent: str) -> str:
    def lines(text: str, later: str) -> str:
        return wrapped(text.replace("*/", "*&#47;"), f"{indent} * ", f"{indent} * {later}")

    rest = f"{indent} *\n" + "".join(lines(tag, "    ") for tag in tags) if tags else ""
    return f"\n{indent}/**\n{lines(paragraph, '')}{rest}{indent} */\n"


def escaped(text: str) -> str:
    return html.escape(text, quote=False).replace("@", "&#64;")


def summary(op: Operator) -> str:
    return escaped(f"{op.doc} Its name in the registry is {op.name}.")


def parameter_tags(settings: list[Setting]) -> list[str]:
    return [f"@param {camel_case(each.name)} {escaped(described(each))}" for each in settings]


def java_type(setting: Setting) -> str:
    """It takes null for None, unless leaving the setting out says the same."""
    kind = TYPES[kind_of(setting)]
    return kind.nullable_java if setting.is_nullable and setting.default != "None" else kind.java


def java_method(name: str, op: Operator, inputs: list[str], has_options: bool) -> str:
    names = [camel_case(each) for each in inputs]
    declared = [f"{'List<T>' if op.is_variadic else 'T'} {each}" for each in names]
    declared += [f"{java_type(each)} {camel_case(each.name)}" for each in op.required]
    pairs = ", ".join(f'"{each.name}", {camel_case(each.name)}' for each in op.required)
    if op.derives_is_int:
        pairs += f', "is_int", {takes_integer(op)}'
    settings, tags = f"Settings.of({pairs})", parameter_tags(op.required)
    if has_options:
        options = f"Options.{capitalized(name)}"
        declared.append(f"Consumer<{options}> chooseOptions")
        settings = f"Settings.with({settings}, new {options}(), chooseOptions)"
        listed = ", ".join(camel_case(each.name) for each in op.optional)
        tags.append(f"@param chooseOptions may set {listed}.")
    operands = names[0] if op.is_variadic else f"asList({', '.join(names)})"
    return (
        doc_comment(summary(op), tags, "  ")
        + f"  public final R {name}({', '.join(declared)}) {{\n"
        + f'    return call("{op.name}", {operands}, {settings});\n  }}\n'
    )


def java_methods(name: str, op: Operator) -> str:
    """A layer, or an operator with an optional length, may also be given just its data."""
    forms = [op.inputs]
    if len(op.inputs) > 1 and (op.own_name[0].isupper() or op.inputs[-1] == "length"):
        forms.append(op.inputs[:1])
    choices = [False, True] if op.optional else [False]
    return "".join(java_method(name, op, inputs, each) for inputs in forms for each in choices)


def java_options(name: str, op: Operator) -> str:
    own = capitalized(name)
    setters = "".join(
        doc_comment(escaped(described(each)), [], "    ")
        + f"    public {own} {camel_case(each.name)}({java_type(each).replace('[]', '...')} value)"
        + f' {{\n      chosen.put("{each.name}", value);\n      return this;\n    }}\n'
        for each in op.optional
    )
    return (
        doc_comment(f"Those of {{@link Operators#{name}}}.", [], "  ")
        + f"  public static final class {own} extends Settings {{\n"
        + f"    {own}() {{}}\n{setters}  }}\n"
    )


def scala_name(name: str) -> str:
    spelled = camel_case(name)
    return f"`{spelled}`" if spelled in SCALA_KEYWORDS else spelled


def is_option(setting: Setting) -> bool:
    """Ints has a None of its own."""
    is_optional = setting.is_nullable or setting.default == "None" or kind_of(setting) == "device"
    return is_optional and setting.kind != "ints"


def scala_default(setting: Setting) -> str:
    text, kind = str(setting.default), kind_of(setting)
    if text == "None" or kind == "device":
        return "Ints.none" if kind == "ints" else "None"
    numbers = re.findall(r"[-+.\de]+", text)
    literal = {
        "bool": lambda: "true" if text in ("True", "1") else "false",
        "int": lambda: f"{text}L",
        "float": lambda: repr(float(text)),
        "ints": lambda: f"Ints({', '.join(numbers)})",
        "floats": lambda: f"Seq({', '.join(repr(float(each)) for each in numbers)})",
        "dtype": lambda: f"DType.{text.upper()}",
    }.get(kind, lambda: f'"{text}"')()
    return f"Some({literal})" if is_option(setting) else literal


def scala_method(name: str, op: Operator) -> str:
    names = [scala_name(each) for each in op.inputs]
    declared = [f"{each}: Seq[In]" if op.is_variadic else f"{each}: In" for each in names[:1]]
    declared += [f"{each}: In = null" for each in names[1:]]
    settings = "new Chosen()"
    for each in op.required + op.optional:
        spelled, kind = scala_name(each.name), TYPES[kind_of(each)].scala
        declared.append(f"{spelled}: {f'Option[{kind}]' if is_option(each) else kind}")
        if each.default is None:
            settings += f'\n      .set("{each.name}", {spelled})'
        else:
            declared[-1] += f" = {scala_default(each)}"
            settings += f'\n      .setUnless("{each.name}", {spelled}, {scala_default(each)})'
    if op.derives_is_int:
        settings += f'\n      .set("is_int", {takes_integer(op)})'
    operands = names[0] if op.is_variadic else " :: ".join([*names, "Nil"])
    return (
        doc_comment(summary(op), parameter_tags(op.required + op.optional), "  ")
        + f"  final def {name}({', '.join(declared)}): Out =\n"
        + f'    invoke("{op.name}", {operands}, {settings})\n'
    )


def files(operators: list[Operator]) -> dict[str, str]:
    operators = [op.with_required_scalar() for op in operators]
    functions = by_function_name(operators, camel_case).items()
    methods = "".join(java_methods(name, each) for name, op in functions for each in overloads(op))
    options = "".join(java_options(name, op) for name, op in functions if op.optional)
    scala = "".join(scala_method(name, each) for name, op in functions for each in overloads(op))
    return {
        "java/sennit/Operators.java": NOTICE + JAVA_OPERATORS % methods,
        "java/sennit/Options.java": NOTICE + JAVA_OPTIONS % options,
        "scala/sennit/scaladsl/Ops.scala": NOTICE + SCALA_OPERATORS % scala,
    }
