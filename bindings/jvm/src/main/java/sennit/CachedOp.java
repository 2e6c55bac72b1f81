package sennit;

import java.util.List;
import java.util.Map;

/**
 * A symbol that is compiled, and called like an operator: with inputs of any shapes and types,
 * under {@link Autograd}, and from any number of threads at once.
 */
public final class CachedOp extends Resource {
  private final List<String> inputNames;

  /** The symbol may be closed afterwards. */
  public CachedOp(Symbol symbol) {
    this(symbol, symbol.inputs());
  }

  private CachedOp(Symbol symbol, List<String> inputNames) {
    super(Native.newCachedOp(symbol), Native::freeCachedOp);
    this.inputNames = inputNames;
  }

  /** The outputs, for an array of each name in {@link Symbol#inputs}. */
  public List<NDArray> call(Map<String, NDArray> inputs) {
    Symbol.requireAmong(inputs.keySet(), inputNames);
    Resource[] operands = new Resource[inputNames.size()];
    for (int i = 0; i < operands.length; i++) {
      operands[i] = inputs.get(inputNames.get(i));
      if (operands[i] == null) {
        throw new IllegalArgumentException("there is no array for the input " + inputNames.get(i));
      }
    }
    return NDArray.adopt(Native.invokeCachedOp(this, operands));
  }
}
