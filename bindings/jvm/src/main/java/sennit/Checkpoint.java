package sennit;

import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * A model as the files PREFIX-symbol.json and PREFIX-0000.params, which every binding and Python
 * read. The number is the epoch.
 */
public final class Checkpoint implements AutoCloseable {
  private final Symbol symbol;
  private final Map<String, NDArray> parameters;

  private Checkpoint(Symbol symbol, Map<String, NDArray> parameters) {
    this.symbol = symbol;
    this.parameters = Collections.unmodifiableMap(parameters);
  }

  /** Writes both files. The parameters have the names of the symbol's inputs. */
  public static void save(Path prefix, int epoch, Symbol symbol, Map<String, NDArray> parameters) {
    Symbol.requireAmong(parameters.keySet(), symbol.inputs());
    List<String> states = symbol.states();
    Map<String, NDArray> tagged = new LinkedHashMap<>();
    parameters.forEach(
        (name, array) -> tagged.put((states.contains(name) ? "aux:" : "arg:") + name, array));
    ArrayFiles.save(parametersFile(prefix, epoch), tagged);
    symbol.save(symbolFile(prefix));
  }

  /** Reads both files. The symbol and the arrays belong to the current scope. */
  public static Checkpoint load(Path prefix, int epoch) {
    try (Scope scope = new Scope()) {
      Symbol symbol = Symbol.load(symbolFile(prefix));
      Map<String, NDArray> parameters = new LinkedHashMap<>();
      ArrayFiles.load(parametersFile(prefix, epoch))
          .forEach(
              (name, array) ->
                  parameters.put(name.replaceFirst("^(arg|aux):", ""), scope.keep(array)));
      return new Checkpoint(scope.keep(symbol), parameters);
    }
  }

  /** The graph, which is closed with the checkpoint. */
  public Symbol symbol() {
    return symbol;
  }

  /** The weights and states by name, which are closed with the checkpoint. */
  public Map<String, NDArray> parameters() {
    return parameters;
  }

  @Override
  public void close() {
    symbol.close();
    parameters.values().forEach(NDArray::close);
  }

  private static Path symbolFile(Path prefix) {
    return prefix.resolveSibling(prefix.getFileName() + "-symbol.json");
  }

  private static Path parametersFile(Path prefix, int epoch) {
    if (epoch < 0) {
      throw new IllegalArgumentException("the epoch " + epoch + " is negative");
    }
    return prefix.resolveSibling(
        String.format(Locale.ROOT, "%s-%04d.params", prefix.getFileName(), epoch));
  }
}
