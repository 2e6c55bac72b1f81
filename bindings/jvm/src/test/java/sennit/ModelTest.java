package sennit;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static sennit.Sennit.sym;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.Test;

/** Symbols, and all that runs them. */
public final class ModelTest extends Fixture {

  private final Symbol dense = sym.named("fc").fullyConnected(Symbol.variable("данные"), 1);
  private final Symbol net = sym.relu(dense);
  private final Map<String, NDArray> weights =
      Map.of("fc_weight", NDArray.of(new float[] {2, 3}, 1, 2), "fc_bias", floats(1));

  @Test
  public void symbolsDescribeThemselves() {
    Symbol normed = sym.named("bn").batchNorm(dense);
    assertEquals(
        List.of("данные", "fc_weight", "fc_bias", "bn_gamma", "bn_beta"), normed.arguments());
    assertEquals(List.of("bn_moving_mean", "bn_moving_var"), normed.states());
    assertEquals(
        List.of("fc_output", "bn_output"),
        Symbol.group(normed.internals().output("fc_output"), normed).outputs());
    Map<String, long[]> shapes = normed.inferShapes(Map.of("данные", new long[] {5, 7}));
    assertShape(shapes.get("fc_weight"), 1, 7);
    assertShape(shapes.get("bn_output"), 5, 1);
    assertShape(shapes.get("bn_moving_var"), 1);
    assertFalse(normed.inferShapes(Map.of()).containsKey("fc_weight"));
    assertEquals(DType.FLOAT64, normed.inferTypes(Map.of("данные", DType.FLOAT64)).get("fc_bias"));
    assertEquals(normed.toJson(), Symbol.fromJson(normed.toJson()).toJson());
    assertThrows(SennitException.class, () -> Symbol.fromJson("{"));
  }

  @Test
  public void sizesOfZeroAreInferred() {
    Symbol sum =
        sym.elemwiseAdd(Symbol.variable("x"), sym.named("start").zeros(o -> o.shape(0, 3)));
    assertShape(
        sum.internals().inferShapes(Map.of("x", new long[] {2, 3})).get("start_output"), 2, 3);
  }

  @Test
  public void unnamedLayersDoNotShareWeights() {
    Symbol twice = sym.fullyConnected(sym.fullyConnected(Symbol.variable("x"), 2), 2);
    assertEquals(5, Set.copyOf(twice.arguments()).size());
  }

  @Test
  public void substitutionLeavesTheOriginal() {
    assertEquals("x", net.substitute(Map.of("данные", Symbol.variable("x"))).inputs().get(0));
    assertEquals("данные", net.inputs().get(0));
    assertThrows(SennitException.class, () -> net.substitute(Map.of("absent", dense)));
  }

  @Test
  public void anExecutorDifferentiatesAndOutlivesItsViews() {
    Executor executor;
    try (Scope scope = new Scope()) {
      executor =
          scope.keep(
              Executor.builder(net)
                  .input("данные", 1, 2)
                  .arrays(weights)
                  .trainable()
                  .gradient("fc_bias", GradReq.ADD)
                  .build());
      executor.array("данные").set(new float[] {10, 100});
      executor.parameters().values().forEach(NDArray::close);
    }
    for (int i = 0; i < 2; i++) {
      executor.forward(true);
      executor.backward(NDArray.of(new float[] {2}, 1, 1));
    }
    assertValues(executor.outputs().get(0), 321);
    assertValues(executor.gradient("fc_weight"), 20, 200);
    assertValues(executor.gradient("fc_bias"), 4);
    assertEquals(weights.keySet(), executor.gradients().keySet());
    Optimizer.sgd(1).step(executor);
    executor.close();
    assertValues(weights.get("fc_bias"), -3);
    assertFails(
        IllegalStateException.class, "Executor has been closed", () -> executor.array("fc_bias"));
  }

  @Test
  public void bindingRefusesWhatItCannotHonour() {
    assertFails(IllegalArgumentException.class, "данные", () -> Executor.builder(net).build());
    assertFails(
        SennitException.class, "typo", () -> Executor.builder(net).input("typo", 1).build());
    assertFails(
        IllegalArgumentException.class,
        "typo",
        () -> Executor.builder(net).gradient("typo", GradReq.ADD).build());
    assertFails(
        IllegalArgumentException.class,
        "fc_bias",
        () -> Executor.builder(net).arrays(weights).dtype("fc_bias", DType.INT8).build());
    Executor frozen = Executor.builder(net).input("данные", 1, 2).build();
    assertFails(IllegalArgumentException.class, "trainable", () -> Optimizer.sgd(1).step(frozen));
  }

  @Test
  public void cachedOpsAreRecorded() {
    Map<String, NDArray> inputs = new HashMap<>(weights);
    CachedOp graph = new CachedOp(net);
    assertFails(IllegalArgumentException.class, "данные", () -> graph.call(inputs));
    inputs.put("данные", NDArray.of(new float[] {1, 1}, 1, 2).attachGrad());
    Autograd.record(() -> graph.call(inputs)).get(0).backward();
    assertValues(inputs.get("данные").grad(), 2, 3);
  }

  @Test
  public void checkpointsTellStatesFromWeights() {
    Symbol normed = sym.named("bn").batchNorm(Symbol.variable("x"));
    Checkpoint.save(
        file("ü"), 12, normed, Executor.builder(normed).input("x", 2, 3).build().parameters());
    assertEquals(
        Set.of("arg:bn_gamma", "arg:bn_beta", "aux:bn_moving_mean", "aux:bn_moving_var"),
        ArrayFiles.load(file("ü-0012.params")).keySet());
    try (Checkpoint loaded = Checkpoint.load(file("ü"), 12)) {
      assertEquals(normed.toJson(), loaded.symbol().toJson());
      assertValues(loaded.parameters().get("bn_moving_var"), 0, 0, 0);
    }
  }

  @Test
  public void predictors() {
    Predictor predictor = saved().build();
    assertFails(SennitException.class, "before", () -> predictor.output(0));
    assertArrayEquals(new float[] {6}, predictor.predict(new float[] {1, 1}), 0);
    Predictor wider = predictor.reshaped(Map.of("данные", new long[] {2, 2}));
    predictor.close();
    assertFails(IllegalStateException.class, "closed", predictor::forward);
    assertShape(wider.outputShape(0), 2, 1);
    assertArrayEquals(new float[] {3, 0}, wider.predict(new float[] {1, 0, -1, 0}), 0);
    assertEquals(1, wider.outputCount());
    assertArrayEquals(
        new float[] {-1}, saved().outputs("fc").build().predict(new float[] {-1, 0}), 0);
  }

  @Test
  public void predictorsRefuseBadInput() {
    Predictor predictor = saved().build();
    predictor.forward();
    assertFails(SennitException.class, "not 3", () -> predictor.predict(new float[3]));
    assertFails(SennitException.class, "not 0", () -> predictor.predict(new float[0]));
    assertFails(SennitException.class, "not 2", () -> predictor.readOutput(0, new float[2]));
    assertFails(
        IllegalArgumentException.class, "typo", () -> predictor.setInput("typo", new float[2]));
    assertFails(SennitException.class, "no output 1", () -> predictor.output(1));
    assertFails(IllegalArgumentException.class, "no output -1", () -> predictor.output(-1));
    assertFails(
        IllegalArgumentException.class,
        "shape",
        () -> saved().input("данные", (1L << 32) + 1, 2).build());
    assertFails(
        SennitException.class, "absent", () -> Predictor.builder(file("absent"), file("absent")));
  }

  @Test
  public void threadsShareOrDuplicatePredictors() throws Exception {
    Predictor shared = saved().build();
    onThreads(
        4,
        number -> {
          try (Predictor own = shared.duplicate()) {
            for (int i = 0; i < 300; i++) {
              float[] found = (i % 2 == 0 ? own : shared).predict(new float[] {number, i});
              assertArrayEquals(new float[] {2 * number + 3 * i + 1}, found, 0);
            }
          }
        });
  }

  private Predictor.Builder saved() {
    Checkpoint.save(file("模型"), 0, net, weights);
    return Predictor.builder(file("模型-symbol.json"), file("模型-0000.params")).input("данные", 1, 2);
  }
}
