package sennit;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Runs a saved model on floats, which it converts to and from the model's own types.
 *
 * <p>Threads may share one through {@link #predict}, and then take turns. To run at once, each
 * needs its own {@link #duplicate}.
 */
public final class Predictor extends Resource {
  private static final long LARGEST_SIZE = 0xFFFF_FFFFL;

  private final List<String> inputNames;

  private Predictor(long handle, List<String> inputNames) {
    super(handle, Native::freePredictor);
    this.inputNames = inputNames;
  }

  /** Reads a model's symbol file and its .params file. */
  public static Builder builder(Path symbol, Path parameters) {
    Objects.requireNonNull(parameters, "parameters");
    try {
      return new Builder(Files.readString(symbol), Files.readAllBytes(parameters));
    } catch (IOException error) {
      throw new SennitException(
          "cannot read " + symbol + " and " + parameters + ": " + error, error);
    }
  }

  /** Takes the contents of those files. */
  public static Builder builder(String symbolJson, byte[] parameters) {
    return new Builder(
        Objects.requireNonNull(symbolJson, "symbolJson"),
        Objects.requireNonNull(parameters, "parameters"));
  }

  /** Runs a model with one input, and gives its first output. */
  public synchronized float[] predict(float[] input) {
    if (inputNames.size() != 1) {
      throw new IllegalStateException("predict() needs one input, but there are " + inputNames);
    }
    setInput(inputNames.get(0), input);
    forward();
    return output(0);
  }

  /** Copies the values of an input, in row-major order. */
  public synchronized void setInput(String name, float[] values) {
    if (!inputNames.contains(name)) {
      throw new IllegalArgumentException(name + " is not among the inputs " + inputNames);
    }
    Native.predictorInput(this, name, Objects.requireNonNull(values, "values"));
  }

  /** Starts to compute the outputs. */
  public synchronized void forward() {
    Native.predictorForward(this);
  }

  /** The number of outputs. */
  public synchronized int outputCount() {
    return Native.predictorOutputCount(this);
  }

  /** The shape of an output. If that depends on values, it is [0] until {@link #forward}. */
  public synchronized long[] outputShape(int index) {
    return Native.predictorOutputShape(this, notNegative(index));
  }

  /** Waits for an output. */
  public synchronized float[] output(int index) {
    float[] values = new float[NDArray.length(outputShape(index))];
    readOutput(index, values);
    return values;
  }

  /** Waits for an output, and copies it to an array of just its size. */
  public synchronized void readOutput(int index, float[] values) {
    Native.predictorOutput(this, notNegative(index), Objects.requireNonNull(values, "values"));
  }

  /** Another predictor, which shares the weights and the compiled programs. */
  public Predictor duplicate() {
    return reshaped(Map.of());
  }

  /** The same, with other shapes for some inputs. */
  public synchronized Predictor reshaped(Map<String, long[]> inputShapes) {
    Map<String, long[]> fixed = new LinkedHashMap<>(inputShapes);
    Symbol.requireAmong(fixed.keySet(), inputNames);
    return new Predictor(
        Native.reshapePredictor(this, Native.texts(fixed.keySet()), sizesOf(fixed)), inputNames);
  }

  private static int notNegative(int index) {
    if (index < 0) {
      throw new IllegalArgumentException("there is no output " + index);
    }
    return index;
  }

  /** The C API takes them in 32 bits. */
  private static long[][] sizesOf(Map<String, long[]> shapes) {
    shapes.forEach(
        (name, shape) -> {
          if (Arrays.stream(shape).anyMatch(size -> size < 0 || size > LARGEST_SIZE)) {
            throw new IllegalArgumentException(
                "the input " + name + " cannot have the shape " + Arrays.toString(shape));
          }
        });
    return shapes.values().toArray(new long[0][]);
  }

  /** A model, and how to run it. */
  public static final class Builder {
    private final String json;
    private final byte[] parameters;
    private final Map<String, long[]> shapes = new LinkedHashMap<>();
    private String[] outputs = {};
    private Device device = Device.cpu();

    private Builder(String json, byte[] parameters) {
      this.json = json;
      this.parameters = parameters;
    }

    /** Declares an input. All that are not declared must be in the file, except for labels. */
    public Builder input(String name, long... shape) {
      shapes.put(name, shape.clone());
      return this;
    }

    /** Has the outputs of these nodes take the place of the model's own. */
    public Builder outputs(String... nodes) {
      outputs = nodes.clone();
      return this;
    }

    /** Sets the device. */
    public Builder device(Device device) {
      this.device = Objects.requireNonNull(device, "device");
      return this;
    }

    /** Loads the model. */
    public Predictor build() {
      String[] names = Native.texts(shapes.keySet());
      return new Predictor(
          Native.newPredictor(
              json, parameters, device.type, device.id(), names, sizesOf(shapes), outputs),
          List.of(names));
    }
  }
}
