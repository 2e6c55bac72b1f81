package sennit;

import java.nio.file.Path;
import java.util.function.Supplier;

/** The operators, and the library as a whole. */
public final class Sennit {
  /** The operators on arrays. */
  public static final ArrayOperators nd = new ArrayOperators();

  /** The operators on symbols. */
  public static final SymbolOperators sym = new SymbolOperators(null);

  private Sennit() {}

  /** The number of GPUs that can be used. */
  public static int gpuCount() {
    return Native.gpuCount();
  }

  /** Seeds the random numbers of all devices. */
  public static void seed(int seed) {
    Native.seed(seed);
  }

  /** Waits for all queued work, and throws an error of it that nothing else has thrown. */
  public static void waitForAll() {
    Native.waitForAll();
  }

  /** Adds the operators of an extension library, which {@link Operators#call} then finds. */
  public static void loadOperators(Path library) {
    Native.loadOperators(Native.path(library));
  }

  /**
   * Runs the body with NumPy's shapes: a size of 0 is empty and a shape without axes is one number.
   * Elsewhere both mean "unknown".
   */
  public static <T> T withNumpyShapes(Supplier<T> body) {
    int previous = Native.setNumpyShapes(1);
    try {
      return body.get();
    } finally {
      Native.setNumpyShapes(previous);
    }
  }
}
