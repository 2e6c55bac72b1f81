package sennit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Objects;

/**
 * The C API. These methods take resources, not their handles, so that the cleaner cannot free one
 * during the call, and they return new handles. Callers see to it that no array of Java's is null,
 * and that parallel ones are equally long.
 */
final class Native {
  static {
    NativeLibraries.load();
  }

  record Loaded(long[] handles, String[] names) {}

  private Native() {}

  /** The bytes that name the file for the system. Its URI has them whatever the locale. */
  static byte[] path(Path path) {
    if (path.getFileSystem() != FileSystems.getDefault()) {
      throw new IllegalArgumentException(path + " is not in the default file system");
    }
    String escaped = path.toUri().getRawPath().replace("+", "%2B");
    return URLDecoder.decode(escaped, ISO_8859_1).getBytes(ISO_8859_1);
  }

  /** Refuses nulls, which would stand for "none". */
  static Resource[] resources(Collection<? extends Resource> resources) {
    return List.copyOf(resources).toArray(new Resource[0]);
  }

  static String[] texts(Collection<String> texts) {
    return texts.toArray(new String[0]);
  }

  // ---- Called by the native methods

  private static byte[] encode(String text) {
    Objects.requireNonNull(text, "a name or a text is null");
    byte[] bytes = text.getBytes(UTF_8);
    if (text.indexOf(0) >= 0 || !decode(bytes).equals(text)) {
      throw new IllegalArgumentException("a name or a text has a NUL or half a surrogate pair");
    }
    return bytes;
  }

  private static String decode(byte[] bytes) {
    return new String(bytes, UTF_8);
  }

  private static void fail(String message) {
    throw new SennitException(message);
  }

  // ---- The library

  static native int gpuCount();

  static native void seed(int seed);

  static native void waitForAll();

  static native boolean usesNumpyShapes();

  static native int setNumpyShapes(int mode);

  static native void loadOperators(byte[] path);

  // ---- Arrays

  static native long newArray(long[] shape, int deviceType, int deviceId, int dtype);

  static native void freeArray(long array);

  static native long[] shape(NDArray array);

  static native int dtype(NDArray array);

  static native boolean isSparse(NDArray array);

  /** Its type and its id. */
  static native long[] device(NDArray array);

  static native long detach(NDArray array);

  static native long row(NDArray array, long index);

  static native long rows(NDArray array, long begin, long end);

  static native void waitToRead(NDArray array);

  /**
   * The memory is a primitive array or a direct buffer. From the byte at the offset it must have
   * room for the count of elements, in the type of the array.
   */
  static native void read(NDArray array, Object memory, int offset, int count);

  /** The reverse of {@link #read}. */
  static native void write(NDArray array, Object memory, int offset, int count);

  /** The names may be null. */
  static native void saveArrays(byte[] path, Resource[] arrays, String[] names);

  static native Loaded loadArrays(byte[] pathOrContents, boolean isPath);

  // ---- Operators

  static native long operator(String name);

  /** None if it takes any number of inputs. */
  static native String[] inputNames(long operator);

  /** If there are targets, they get the results. */
  static native long[] invoke(
      long operator, Resource[] inputs, String[] keys, String[] values, Resource[] targets);

  static native long newCachedOp(Symbol symbol);

  static native void freeCachedOp(long graph);

  static native long[] invokeCachedOp(CachedOp graph, Resource[] inputs);

  // ---- Autograd

  static native boolean setRecording(boolean isOn);

  static native boolean setTraining(boolean isOn);

  static native boolean isRecording();

  static native boolean isTraining();

  static native void markVariable(NDArray array, int request, NDArray gradient);

  /** 0 if it has none. */
  static native long gradient(NDArray array);

  /** The head gradients and the variables may be null. */
  static native long[] backward(
      Resource[] heads,
      Resource[] headGradients,
      Resource[] variables,
      boolean retainsGraph,
      boolean createsGraph);

  // ---- Symbols

  static native long newVariable(String name);

  static native long newGroup(Resource[] symbols);

  static native long newNode(long operator, String[] keys, String[] values);

  static native long copySymbol(Symbol symbol);

  /** The name and the keys may be null. */
  static native void compose(Symbol symbol, String name, String[] keys, Resource[] inputs);

  static native void freeSymbol(long symbol);

  static native long parseSymbol(String json);

  static native long loadSymbol(byte[] path);

  static native void saveSymbol(Symbol symbol, byte[] path);

  static native String json(Symbol symbol);

  static native String[] listInputs(Symbol symbol, int kind);

  static native String[] listOutputs(Symbol symbol);

  static native long output(Symbol symbol, int index);

  static native long internals(Symbol symbol);

  /** Of the arguments, the outputs and the states, in one list. */
  static native long[][] inferShapes(Symbol symbol, String[] names, long[][] shapes);

  /** In the order of {@link #inferShapes}. */
  static native long[] inferTypes(Symbol symbol, String[] names, long[] dtypes);

  // ---- Executors

  static native long bind(
      Symbol symbol,
      int deviceType,
      int deviceId,
      Resource[] arguments,
      Resource[] gradients,
      long[] requests,
      Resource[] states);

  static native void freeExecutor(long executor);

  static native void executorForward(Executor executor, boolean isTraining);

  static native void executorBackward(Executor executor, Resource[] headGradients);

  static native long[] executorOutputs(Executor executor);

  // ---- Predictors

  static native long newPredictor(
      String json,
      byte[] parameters,
      int deviceType,
      int deviceId,
      String[] names,
      long[][] shapes,
      String[] outputs);

  static native long reshapePredictor(Predictor predictor, String[] names, long[][] shapes);

  static native void freePredictor(long predictor);

  static native void predictorInput(Predictor predictor, String name, float[] values);

  static native void predictorForward(Predictor predictor);

  static native int predictorOutputCount(Predictor predictor);

  static native long[] predictorOutputShape(Predictor predictor, int index);

  static native void predictorOutput(Predictor predictor, int index, float[] values);
}
