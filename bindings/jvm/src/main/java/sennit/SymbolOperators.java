package sennit;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The type of {@link Sennit#sym}: each operator gives a new node. An input that it needs but is not
 * given becomes a variable, such as "fc1_weight" for the node "fc1".
 */
public final class SymbolOperators extends Operators<Symbol, Symbol> {
  private static final Map<String, Long> NAMES_GIVEN = new ConcurrentHashMap<>();

  private final String nodeName;

  SymbolOperators(String nodeName) {
    this.nodeName = nodeName;
  }

  @Override
  public Symbol call(String name, List<Symbol> inputs, Map<String, ?> settings) {
    return new Call(name, inputs, settings)
        .onSymbols(nodeName != null ? nodeName : freshName(name));
  }

  /** The same operators, giving their nodes this name instead of one like "convolution0". */
  public Operators<Symbol, Symbol> named(String name) {
    return new SymbolOperators(Objects.requireNonNull(name, "name"));
  }

  private static String freshName(String operator) {
    String stem = operator.toLowerCase(Locale.ROOT);
    return stem + (NAMES_GIVEN.merge(stem, 1L, Long::sum) - 1);
  }
}
