package sennit;

import static org.junit.Assert.assertThrows;

import java.util.Map;
import org.junit.Test;

/** Two steps of each rule from the weight 1 with the gradient 2, worked out from its formula. */
public final class OptimizerTest extends Fixture {

  @Test
  public void eachRule() {
    assertValues(afterTwoSteps(Optimizer.sgd(0.1)), 0.6);
    assertValues(afterTwoSteps(Optimizer.sgd(0.1, 0.5)), 1 - 0.2 - 0.3);
    assertValues(afterTwoSteps(Optimizer.nesterov(0.1, 0.5)), 1 - 0.3 - 0.35);
    assertValues(afterTwoSteps(Optimizer.rmsProp(0.1, 0.75, 0)), 1 - 0.2 - 0.2 / Math.sqrt(1.75));
    assertValues(afterTwoSteps(Optimizer.adam(0.1)), 0.8);
    assertValues(afterTwoSteps(Optimizer.adamW(0.1).weightDecay(0.5)), (0.95 - 0.1) * 0.95 - 0.1);
  }

  @Test
  public void sharedSettings() {
    assertValues(afterTwoSteps(Optimizer.sgd(0.1).weightDecay(1)), 0.7 - 0.27);
    assertValues(afterTwoSteps(Optimizer.sgd(1).learningRate(0.1).rescaleGradients(0.5)), 0.8);
    assertValues(afterTwoSteps(Optimizer.sgd(0.1).clipGradients(0.5)), 0.9);
    assertValues(afterTwoSteps(Optimizer.adamW(0.1, 0, 0, 1).rescaleGradients(0.5)), 0.9);
    assertFails(IllegalArgumentException.class, "beta1", () -> Optimizer.adam(0.1, 1, 0.9, 0));
    assertFails(IllegalArgumentException.class, "NaN", () -> Optimizer.sgd(Double.NaN));
  }

  @Test
  public void adamwTakesDoubles() {
    NDArray weight = NDArray.of(new double[] {1});
    Optimizer.adamW(0.1).update("w", weight, NDArray.of(new double[] {2}));
    assertValues(weight, 0.9);
  }

  @Test
  public void trainingResumesFromSavedStates() {
    Optimizer first = Optimizer.adam(0.1);
    NDArray weight = floats(1);
    first.update("w", weight, floats(2));
    assertThrows(SennitException.class, () -> first.update("other", floats(1), floats(1, 2)));
    first.saveStates(file("states"));
    NDArray resumed = weight.copyTo(Device.cpu());
    Optimizer second = Optimizer.adam(0.1);
    second.loadStates(file("states"));
    first.update("w", weight, floats(-5));
    second.update("w", resumed, floats(-5));
    assertValues(resumed, weight.item());
    assertFails(
        SennitException.class, "kind", () -> Optimizer.sgd(0.1, 0.9).loadStates(file("states")));
    second.close();
    assertFails(IllegalStateException.class, "closed", () -> second.update("w", weight, weight));
  }

  private static NDArray afterTwoSteps(Optimizer optimizer) {
    NDArray weight = floats(1).attachGrad();
    for (int i = 0; i < 2; i++) {
      try (Scope scope = new Scope()) {
        Autograd.record(() -> weight.mul(2)).backward();
        optimizer.step(Map.of("w", weight));
      }
    }
    return weight;
  }
}
