package sennit;

import static sennit.Sennit.nd;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Updates weights in place from their gradients. It keeps a state for each weight, by name.
 *
 * <pre>{@code
 * Optimizer optimizer = Optimizer.sgd(0.1, 0.9).weightDecay(1e-4);
 * }</pre>
 */
public final class Optimizer extends Resource {
  private static final String COUNT = "count";

  /** Adds what is its own to the inputs and settings that all update operators share. */
  private interface Rule {
    void complete(List<NDArray> inputs, Map<String, Double> settings, long count);
  }

  private final String operator;
  private final List<String> slots;
  private final Rule rule;
  private final Map<String, Double> settings = new LinkedHashMap<>();
  // By "slot:weight", such as "mean:fc1_bias".
  private final Map<String, NDArray> states = new LinkedHashMap<>();
  private final Map<String, Long> counts = new LinkedHashMap<>();

  private Optimizer(String operator, List<String> slots, Rule rule, Map<String, Double> settings) {
    super(0, unused -> {});
    this.operator = operator;
    this.slots = slots;
    this.rule = rule;
    settings.forEach(this::set);
  }

  /** Gradient descent. */
  public static Optimizer sgd(double learningRate) {
    return plain("sgd_update", List.of(), Map.of("lr", learningRate));
  }

  /** Gradient descent with momentum. */
  public static Optimizer sgd(double learningRate, double momentum) {
    return plain(
        "sgd_mom_update", List.of("momentum"), Map.of("lr", learningRate, "momentum", momentum));
  }

  /** Gradient descent with Nesterov's momentum. */
  public static Optimizer nesterov(double learningRate, double momentum) {
    return plain(
        "nag_mom_update", List.of("nesterov"), Map.of("lr", learningRate, "momentum", momentum));
  }

  /** RMSProp, whose mean of the squared gradients keeps the share {@code decay} at each step. */
  public static Optimizer rmsProp(double learningRate, double decay, double epsilon) {
    return plain(
        "rmsprop_update",
        List.of("square"),
        Map.of("lr", learningRate, "gamma1", decay, "epsilon", epsilon));
  }

  /** Adam, with betas of 0.9 and 0.999 and an epsilon of 1e-8. */
  public static Optimizer adam(double learningRate) {
    return adam(learningRate, 0.9, 0.999, 1e-8);
  }

  /** Adam. */
  public static Optimizer adam(double learningRate, double beta1, double beta2, double epsilon) {
    Rule rule =
        (inputs, settings, count) ->
            settings.put("lr", settings.get("lr") * biasCorrection(beta1, beta2, count));
    return new Optimizer(
        "adam_update",
        List.of("mean", "variance"),
        rule,
        Map.of("lr", learningRate, "beta1", beta1, "beta2", beta2, "epsilon", epsilon));
  }

  /** AdamW, with betas of 0.9 and 0.999 and an epsilon of 1e-8. */
  public static Optimizer adamW(double learningRate) {
    return adamW(learningRate, 0.9, 0.999, 1e-8);
  }

  /** Adam whose {@link #weightDecay}, times the learning rate, shrinks the weights directly. */
  public static Optimizer adamW(double learningRate, double beta1, double beta2, double epsilon) {
    Rule rule =
        (inputs, settings, count) -> {
          NDArray weight = inputs.get(0);
          double scale = Objects.requireNonNullElse(settings.remove("rescale_grad"), 1.0);
          inputs.add(nd.full(scale, options -> options.shape(1).ctx(weight.device())));
          settings.put("eta", settings.put("lr", biasCorrection(beta1, beta2, count)));
        };
    return new Optimizer(
        "_adamw_update",
        List.of("mean", "variance"),
        rule,
        Map.of("lr", learningRate, "beta1", beta1, "beta2", beta2, "epsilon", epsilon));
  }

  /** The current learning rate. */
  public synchronized double learningRate() {
    return settings.get("lr");
  }

  /** Sets the learning rate of the following steps. Returns this optimizer. */
  public Optimizer learningRate(double rate) {
    return set("lr", rate);
  }

  /** Adds this multiple of each weight to its gradient. Returns this optimizer. */
  public Optimizer weightDecay(double factor) {
    return set("wd", factor);
  }

  /** Multiplies gradients first, as by 1 over the batch size. Returns this optimizer. */
  public Optimizer rescaleGradients(double factor) {
    return set("rescale_grad", factor);
  }

  /** Limits the magnitude of each element of the rescaled gradients. Returns this optimizer. */
  public Optimizer clipGradients(double limit) {
    return set("clip_gradient", limit);
  }

  /** Updates these weights from their attached gradients. */
  public synchronized void step(Map<String, NDArray> weights) {
    try (Scope scope = new Scope()) {
      // So that a weight without a gradient leaves all as they were.
      Map<String, NDArray> gradients = new LinkedHashMap<>();
      weights.forEach((name, weight) -> gradients.put(name, weight.grad()));
      gradients.forEach((name, gradient) -> update(name, weights.get(name), gradient));
    }
  }

  /** Updates those parameters of an executor that have gradients. */
  public synchronized void step(Executor executor) {
    try (Scope scope = new Scope()) {
      Map<String, NDArray> weights = executor.parameters();
      Map<String, NDArray> gradients = executor.gradients();
      gradients.keySet().retainAll(weights.keySet());
      if (gradients.isEmpty()) {
        throw new IllegalArgumentException("the executor has no gradients: build it trainable()");
      }
      gradients.forEach((name, gradient) -> update(name, weights.get(name), gradient));
    }
  }

  /** Updates one weight. Nothing of this is recorded. */
  public synchronized void update(String name, NDArray weight, NDArray gradient) {
    requireOpen();
    long count = counts.getOrDefault(Objects.requireNonNull(name, "name"), 0L) + 1;
    try (Scope scope = new Scope()) {
      List<NDArray> inputs = new ArrayList<>(List.of(weight, gradient));
      for (String slot : slots) {
        inputs.add(stateFor(slot + ":" + name, weight));
      }
      Map<String, Double> all = new LinkedHashMap<>(settings);
      rule.complete(inputs, all, count);
      Autograd.pause(() -> nd.into(weight).call(operator, inputs, all));
    } catch (RuntimeException error) {
      if (count == 1) { // The next weight of this name may have another shape.
        slots.stream()
            .map(slot -> states.remove(slot + ":" + name))
            .filter(Objects::nonNull)
            .forEach(NDArray::close);
      }
      throw error;
    }
    counts.put(name, count);
  }

  /** Saves the states and the numbers of steps, but not the settings, as a file of arrays. */
  public synchronized void saveStates(Path file) {
    requireOpen();
    try (Scope scope = new Scope()) {
      Map<String, NDArray> arrays = new LinkedHashMap<>(states);
      counts.forEach(
          (name, count) -> arrays.put(COUNT + ":" + name, NDArray.of(new long[] {count})));
      ArrayFiles.save(file, arrays);
    }
  }

  /** Continues from what an optimizer of the same kind has saved. */
  public synchronized void loadStates(Path file) {
    requireOpen();
    try (Scope scope = new Scope()) {
      Map<String, NDArray> loaded = ArrayFiles.load(file);
      Map<String, Long> newCounts = new LinkedHashMap<>();
      Map<String, NDArray> newStates = new LinkedHashMap<>();
      loaded.forEach(
          (key, array) -> {
            if (key.startsWith(COUNT + ":")) {
              String name = key.substring(COUNT.length() + 1);
              newCounts.put(name, (long) array.item());
              slots.forEach(
                  slot -> newStates.put(slot + ":" + name, loaded.get(slot + ":" + name)));
            }
          });
      if (newStates.containsValue(null) || newStates.size() + newCounts.size() != loaded.size()) {
        throw new SennitException(file + " does not hold the states of this kind of optimizer");
      }
      dropStates();
      counts.putAll(newCounts);
      newStates.forEach((key, array) -> states.put(key, Scope.exempt(array)));
    }
  }

  @Override
  public synchronized void close() {
    super.close();
    dropStates();
  }

  private static Optimizer plain(
      String operator, List<String> slots, Map<String, Double> settings) {
    return new Optimizer(operator, slots, (inputs, all, count) -> {}, settings);
  }

  private static double biasCorrection(double beta1, double beta2, long count) {
    return Math.sqrt(1 - Math.pow(beta2, count)) / (1 - Math.pow(beta1, count));
  }

  private synchronized Optimizer set(String name, double value) {
    requireOpen();
    if (!Double.isFinite(value) || value < 0 || (name.startsWith("beta") && value >= 1)) {
      throw new IllegalArgumentException("an optimizer's " + name + " cannot be " + value);
    }
    settings.put(name, value);
    return this;
  }

  /** One that was loaded follows its weight to that device. */
  private NDArray stateFor(String key, NDArray weight) {
    NDArray state = states.get(key);
    if (state == null || !state.device().equals(weight.device())) {
      try (NDArray old = state) {
        states.put(
            key, Scope.exempt(old == null ? weight.zerosLike() : old.copyTo(weight.device())));
      }
    }
    return states.get(key);
  }

  private void dropStates() {
    states.values().forEach(NDArray::close);
    states.clear();
    counts.clear();
  }
}
