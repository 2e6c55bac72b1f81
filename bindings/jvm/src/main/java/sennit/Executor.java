package sennit;

import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * A symbol that is bound to arrays. It serves one thread at a time. The arrays that it gives out
 * are views of its own, and may be closed at any time.
 *
 * <pre>{@code
 * Executor executor =
 *     Executor.builder(net).input("data", 100, 784).input("label", 100).trainable().build();
 * }</pre>
 */
public final class Executor extends Resource {
  private final Map<String, NDArray> arrays;
  private final Map<String, NDArray> parameters;
  private final Map<String, NDArray> gradients;

  private Executor(
      long handle,
      Map<String, NDArray> arrays,
      Map<String, NDArray> parameters,
      Map<String, NDArray> gradients) {
    super(handle, Native::freeExecutor);
    this.arrays = arrays;
    this.parameters = parameters;
    this.gradients = gradients;
    arrays.values().forEach(Scope::exempt);
    gradients.values().forEach(Scope::exempt);
  }

  /** Starts to bind a symbol. */
  public static Builder builder(Symbol symbol) {
    return new Builder(Objects.requireNonNull(symbol, "symbol"));
  }

  /** The array of an input, a weight or a state. Each pass reads what it holds then. */
  public NDArray array(String name) {
    return view(arrays, name, "array");
  }

  /** The array that gets an argument's gradient. */
  public NDArray gradient(String name) {
    return view(gradients, name, "gradient");
  }

  /** The weights and the states: all arrays but those declared by {@link Builder#input}. */
  public Map<String, NDArray> parameters() {
    return views(parameters);
  }

  /** The gradients that were asked for. */
  public Map<String, NDArray> gradients() {
    return views(gradients);
  }

  /** Queues a pass, with operators such as dropout in their training mode or not. */
  public synchronized void forward(boolean isTraining) {
    Native.executorForward(this, isTraining);
  }

  /** The outputs, which the next pass overwrites. */
  public synchronized List<NDArray> outputs() {
    return NDArray.adopt(Native.executorOutputs(this));
  }

  /** Differentiates the last forward pass, given a gradient for each output, or none for ones. */
  public synchronized void backward(NDArray... outputGradients) {
    Native.executorBackward(this, Native.resources(List.of(outputGradients)));
  }

  @Override
  public void close() {
    super.close();
    arrays.values().forEach(NDArray::close);
    gradients.values().forEach(NDArray::close);
  }

  private NDArray view(Map<String, NDArray> among, String name, String kind) {
    requireOpen();
    NDArray array = among.get(Objects.requireNonNull(name, "name"));
    if (array == null) {
      throw new IllegalArgumentException("the executor has no " + kind + " for " + name);
    }
    return array.detach();
  }

  private Map<String, NDArray> views(Map<String, NDArray> own) {
    requireOpen();
    Map<String, NDArray> views = new LinkedHashMap<>();
    own.forEach((name, array) -> views.put(name, array.detach()));
    return views;
  }

  /** What to bind. Arrays that are not given are zeros, of the shapes and types that follow. */
  public static final class Builder {
    private final Symbol symbol;
    private final Map<String, long[]> inputShapes = new HashMap<>();
    private final Map<String, DType> types = new HashMap<>();
    private final Map<String, NDArray> given = new HashMap<>();
    private final Map<String, GradReq> requests = new HashMap<>();
    private Device device = Device.cpu();
    private boolean isTrainable;

    private Builder(Symbol symbol) {
      this.symbol = symbol;
    }

    /** Declares data or labels, as opposed to a parameter. */
    public Builder input(String name, long... shape) {
      inputShapes.put(name, shape.clone());
      return this;
    }

    /** Sets the type of an array. One that is not set and does not follow is float32. */
    public Builder dtype(String name, DType dtype) {
      types.put(name, Objects.requireNonNull(dtype, "dtype"));
      return this;
    }

    /** Binds these arrays themselves, so that several executors can share their weights. */
    public Builder arrays(Map<String, NDArray> arrays) {
      given.putAll(Map.copyOf(arrays));
      return this;
    }

    /** Asks for the gradient of every weight. */
    public Builder trainable() {
      isTrainable = true;
      return this;
    }

    /** Decides on the gradient of one argument, whatever holds for the others. */
    public Builder gradient(String name, GradReq request) {
      requests.put(name, Objects.requireNonNull(request, "request"));
      return this;
    }

    /** Sets the device, on which the given arrays must be. */
    public Builder device(Device device) {
      this.device = Objects.requireNonNull(device, "device");
      return this;
    }

    /** Binds the symbol. */
    public Executor build() {
      List<String> arguments = symbol.arguments();
      Symbol.requireAmong(requests.keySet(), arguments);
      try (Scope scope = new Scope()) {
        Map<String, NDArray> arrays = completeArrays();
        Map<String, NDArray> parameters = new LinkedHashMap<>(arrays);
        parameters.keySet().removeAll(inputShapes.keySet());
        Map<String, NDArray> gradients = new LinkedHashMap<>();
        for (String name : arguments) {
          if (requestFor(name) != GradReq.NONE) {
            gradients.put(name, arrays.get(name).zerosLike());
          }
        }
        long handle =
            Native.bind(
                symbol,
                device.type,
                device.id(),
                arguments.stream().map(arrays::get).toArray(Resource[]::new),
                arguments.stream().map(gradients::get).toArray(Resource[]::new),
                arguments.stream().mapToLong(name -> requestFor(name).number).toArray(),
                symbol.states().stream().map(arrays::get).toArray(Resource[]::new));
        return scope.keep(new Executor(handle, arrays, parameters, gradients));
      }
    }

    private GradReq requestFor(String name) {
      boolean isLearned = isTrainable && !inputShapes.containsKey(name);
      return requests.getOrDefault(name, isLearned ? GradReq.WRITE : GradReq.NONE);
    }

    private Map<String, NDArray> completeArrays() {
      Map<String, long[]> knownShapes = new HashMap<>(inputShapes);
      Map<String, DType> knownTypes = new HashMap<>(types);
      given.forEach(
          (name, array) -> {
            long[] shape = knownShapes.computeIfAbsent(name, unused -> array.shape());
            DType dtype = knownTypes.computeIfAbsent(name, unused -> array.dtype());
            if (!Arrays.equals(shape, array.shape()) || dtype != array.dtype()) {
              throw new IllegalArgumentException(name + " was declared otherwise than " + array);
            }
          });
      Map<String, long[]> shapes = symbol.inferShapes(knownShapes);
      Map<String, DType> dtypes = symbol.inferTypes(knownTypes);
      Map<String, NDArray> arrays = new LinkedHashMap<>();
      for (String name : symbol.inputs()) {
        if (!shapes.containsKey(name)) {
          throw new IllegalArgumentException(
              "the shape of " + name + " is not given, and does not follow from the others");
        }
        DType dtype = dtypes.getOrDefault(name, DType.FLOAT32);
        arrays.computeIfAbsent(
            name,
            unused ->
                given.containsKey(name)
                    ? given.get(name).detach()
                    : NDArray.zeros(dtype, device, shapes.get(name)));
      }
      return arrays;
    }
  }
}
