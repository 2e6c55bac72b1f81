package sennit;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * A graph of operators with named inputs, as {@link Sennit#sym} builds it. It never changes, so
 * threads may share it. An {@link Executor} or a {@link CachedOp} runs it.
 */
public final class Symbol extends Operand<Symbol> {
  private static final int ALL_INPUTS = 0;
  private static final int ARGUMENTS = 1;
  private static final int STATES = 2;

  Symbol(long handle) {
    super(handle, Native::freeSymbol);
  }

  /** An input. */
  public static Symbol variable(String name) {
    return new Symbol(Native.newVariable(name));
  }

  /** One symbol with the outputs of all. */
  public static Symbol group(Symbol... symbols) {
    return new Symbol(Native.newGroup(Native.resources(List.of(symbols))));
  }

  /** Reads the text of a symbol file. */
  public static Symbol fromJson(String json) {
    return new Symbol(Native.parseSymbol(json));
  }

  /** Reads a symbol file. */
  public static Symbol load(Path file) {
    return new Symbol(Native.loadSymbol(Native.path(file)));
  }

  /** The text of its file. */
  public String toJson() {
    return Native.json(this);
  }

  /** Writes its file. If this fails, an existing one stays whole. */
  public void save(Path file) {
    Native.saveSymbol(this, Native.path(file));
  }

  /** The names of its arguments and states, in the order of the graph. */
  public List<String> inputs() {
    return List.of(Native.listInputs(this, ALL_INPUTS));
  }

  /** The names of the inputs that it only reads: data and weights. */
  public List<String> arguments() {
    return List.of(Native.listInputs(this, ARGUMENTS));
  }

  /** The names of the inputs that training updates without gradients, such as moving means. */
  public List<String> states() {
    return List.of(Native.listInputs(this, STATES));
  }

  /** The names of its outputs. */
  public List<String> outputs() {
    return List.of(Native.listOutputs(this));
  }

  /** The output at a position. */
  public Symbol output(int index) {
    return new Symbol(Native.output(this, Objects.checkIndex(index, outputs().size())));
  }

  /** The output of that name, such as "fc1_output". */
  public Symbol output(String name) {
    List<String> names = outputs();
    int index = names.indexOf(name);
    if (index < 0 || index != names.lastIndexOf(name)) {
      throw new IllegalArgumentException(
          "the symbol has " + (index < 0 ? "no output" : "several outputs") + " named " + name);
    }
    return output(index);
  }

  /** A group of every output of every node. */
  public Symbol internals() {
    return new Symbol(Native.internals(this));
  }

  /** A copy with other symbols in the place of some inputs. */
  public Symbol substitute(Map<String, Symbol> replacements) {
    Map<String, Symbol> fixed = new LinkedHashMap<>(replacements);
    try (Scope scope = new Scope()) {
      Symbol copy = new Symbol(Native.copySymbol(this));
      Native.compose(copy, null, Native.texts(fixed.keySet()), Native.resources(fixed.values()));
      return scope.keep(copy);
    }
  }

  /** The shapes of all inputs and outputs that follow from those of some inputs, by name. */
  public Map<String, long[]> inferShapes(Map<String, long[]> given) {
    Map<String, long[]> fixed = new LinkedHashMap<>(given);
    long[][] sizes = List.copyOf(fixed.values()).toArray(new long[0][]);
    long[][] shapes = Native.inferShapes(this, Native.texts(fixed.keySet()), sizes);
    // Without NumPy's shapes, a size or a rank of 0 is unknown.
    int least = Native.usesNumpyShapes() ? 0 : 1;
    List<String> names = inferredNames();
    Map<String, long[]> known = new LinkedHashMap<>();
    for (int i = 0; i < shapes.length; i++) {
      if (shapes[i] != null
          && shapes[i].length >= least
          && Arrays.stream(shapes[i]).allMatch(size -> size >= least)) {
        known.put(names.get(i), shapes[i]);
      }
    }
    return known;
  }

  /** The types of all inputs and outputs that follow from those of some inputs, by name. */
  public Map<String, DType> inferTypes(Map<String, DType> given) {
    Map<String, DType> fixed = new LinkedHashMap<>(given);
    long[] numbers = fixed.values().stream().mapToLong(DType::ordinal).toArray();
    long[] types = Native.inferTypes(this, Native.texts(fixed.keySet()), numbers);
    List<String> names = inferredNames();
    Map<String, DType> known = new LinkedHashMap<>();
    for (int i = 0; i < types.length; i++) {
      if (types[i] >= 0) {
        known.put(names.get(i), DType.numbered(types[i]));
      }
    }
    return known;
  }

  @Override
  public Operators<Symbol, Symbol> operators() {
    return Sennit.sym;
  }

  /** Such as "Symbol[fc1_output]". */
  @Override
  public String toString() {
    return isClosed() ? "Symbol(closed)" : "Symbol" + outputs();
  }

  @Override
  Symbol self() {
    return this;
  }

  static void requireAmong(Collection<String> names, List<String> inputs) {
    Set<String> known = new HashSet<>(inputs);
    for (String name : names) {
      if (!known.contains(name)) {
        throw new IllegalArgumentException("the symbol has no such input as " + name);
      }
    }
  }

  private List<String> inferredNames() {
    List<String> names = new ArrayList<>(arguments());
    names.addAll(outputs());
    names.addAll(states());
    return names;
  }
}
