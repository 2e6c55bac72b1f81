package sennit;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/** One call of an operator, on arrays or on symbols. */
final class Call {
  private record Operator(long handle, String[] inputNames) {}

  private static final Map<String, Operator> OPERATORS = new ConcurrentHashMap<>();

  private final Operator operator;
  private final List<Resource> inputs = new ArrayList<>();
  private final String[] keys;
  private final String[] values;
  // Null unless an input is left out before one that is given.
  private String[] inputKeys;

  Call(String name, List<? extends Resource> places, Map<String, ?> settings) {
    operator = OPERATORS.computeIfAbsent(name, Call::lookUp);
    keys = Native.texts(settings.keySet());
    values = new String[keys.length];
    for (int i = 0; i < keys.length; i++) {
      values[i] = Settings.text(settings.get(keys[i]));
    }

    String[] names = operator.inputNames();
    List<String> given = new ArrayList<>();
    boolean hasGap = false;
    for (int i = 0; i < places.size(); i++) {
      Resource input = places.get(i);
      if (i >= names.length) {
        inputs.add(Objects.requireNonNull(input, () -> "an input of " + name + " is null"));
      } else if (input != null) {
        hasGap |= inputs.size() < i;
        inputs.add(input);
        given.add(names[i]);
      }
    }
    if (hasGap && given.size() < inputs.size()) {
      throw new IllegalArgumentException(name + " has only " + names.length + " inputs");
    }
    inputKeys = hasGap ? Native.texts(given) : null;
  }

  /** Without targets, it gives the results. */
  List<NDArray> onArrays(Resource[] targets) {
    if (inputKeys != null) {
      requireInputsTaken();
    }
    Resource[] operands = Native.resources(inputs);
    return NDArray.adopt(Native.invoke(operator.handle(), operands, keys, values, targets));
  }

  Symbol onSymbols(String name) {
    return node(name, inputs);
  }

  private static Operator lookUp(String name) {
    long handle = Native.operator(name);
    return new Operator(handle, Native.inputNames(handle));
  }

  private Symbol node(String name, List<? extends Resource> operands) {
    try (Scope scope = new Scope()) {
      Symbol node = new Symbol(Native.newNode(operator.handle(), keys, values));
      Native.compose(node, name, inputKeys, Native.resources(operands));
      return scope.keep(node);
    }
  }

  /**
   * Arrays go by position, so after a gap one could be taken for another. A node takes its inputs
   * by name, and refuses those that these settings have no use for.
   */
  private void requireInputsTaken() {
    try (Scope scope = new Scope()) {
      node("", List.of(inputKeys).stream().map(Symbol::variable).toList());
    }
  }
}
