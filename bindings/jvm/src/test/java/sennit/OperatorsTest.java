package sennit;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static sennit.Sennit.nd;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.Test;

/** Calls of operators on arrays, and their gradients. */
public final class OperatorsTest extends Fixture {

  @Test
  public void arithmeticBroadcasts() {
    NDArray x = NDArray.of(new float[] {1, 2, 3, 4}, 2, 2);
    NDArray y = floats(2, 4);
    assertValues(x.add(y).sub(1).mul(y).div(2), 2, 10, 4, 14);
    assertValues(x.pow(2).sub(y).div(y).neg(), 0.5, 0, -3.5, -3);
    assertValues(y.pow(y).rsub(260).rdiv(512).mul(1e-4).add(1), 1.0002, 1.0128);
    assertValues(x.dot(x).sum(0), 22, 32);
    assertValues(x.mean(), 2.5);
  }

  @Test
  public void fractionsAreNotTruncated() {
    NDArray whole = NDArray.of(new int[] {1, 2});
    assertEquals(DType.INT32, whole.add(1).dtype());
    assertValues(whole.add(0.5), 1.5, 2.5);
    assertValues(whole.div(2), 0, 1);
    assertValues(whole.div(2.0), 0.5, 1);
    assertValues(whole.cast(DType.UINT8).sub(128.0), -127, -126);
    assertValues(nd.equalScalar(whole, 1.5), 0, 0);
    assertValues(nd.maximumScalar(whole, 1.5), 1.5, 2);
    assertValues(nd.npiMultiplyScalar(whole, 0.5), 0.5, 1);
  }

  @Test
  public void zerosMayBeEmptyOrOneNumber() {
    assertShape(NDArray.zeros(0, 3).add(1).copyTo(Device.cpu()).shape(), 0, 3);
    assertShape(NDArray.zeros().shape());
    assertValues(NDArray.zeros().add(2), 2);
  }

  @Test
  public void settingsOfEveryKindArrive() {
    NDArray ones = nd.ones(o -> o.shape(1, 1, 3, 3).dtype(DType.FLOAT64).ctx(Device.cpu()));
    NDArray sums =
        nd.convolution(
            ones, ones, null, new long[] {3, 3}, 1, o -> o.noBias(true).pad(1, 1).stride(2, 2));
    assertEquals(DType.FLOAT64, sums.dtype());
    assertValues(sums, 4, 4, 4, 4);
    assertValues(nd.activation(floats(-1, 1), "relu"), 0, 1);
    assertValues(nd.softmax(floats(3, 3)), 0.5, 0.5);
    assertValues(
        nd.imageNormalize(ones.row(0).rows(0, 1).sum(1).reshape(1, 1, 3), o -> o.mean(1).std(4)),
        0.5,
        0.5,
        0.5);
    assertValues(nd.clip(floats(-5, 5), Double.NEGATIVE_INFINITY, 1), -5, 1);
    assertTrue(Double.isNaN(nd.full(Double.NaN, o -> o.shape(1)).item()));
    assertValues(nd.sliceAxis(floats(1, 2, 3), 0, 1, null), 2, 3);
    assertValues(nd.concat(List.of(floats(1), floats(2)), o -> o.dim(0)), 1, 2);
    List<Object> open = Arrays.asList((Object) null);
    assertValues(
        nd.call(
            "slice",
            List.of(floats(1, 2)),
            Map.of("begin", open, "end", open, "step", List.of(-1))),
        2,
        1);
  }

  @Test
  public void severalResultsAndTargets() {
    NDArray x = NDArray.of(new float[] {1, -2}, 1, 2);
    assertValues(nd.all().split(x, 2).get(1), -2);
    assertFails(IllegalArgumentException.class, "nd.all()", () -> nd.split(x, 2));
    nd.into(x).relu(x);
    assertValues(x, 1, 0);
    assertThrows(SennitException.class, () -> nd.into(x, x).relu(x));
    assertThrows(IllegalArgumentException.class, nd::into);
  }

  @Test
  public void anInputIsNeverTakenForAnother() {
    NDArray x = NDArray.of(new float[] {2}, 1, 1);
    assertFails(
        SennitException.class, "bias", () -> nd.fullyConnected(x, null, x, 1, o -> o.noBias(true)));
    NDArray scores = NDArray.zeros(2, 1, 2);
    NDArray label = NDArray.of(new float[] {1}, 1, 1);
    assertValues(
        nd.ctcLoss(scores, label, null, floats(1), o -> o.useLabelLengths(true)), -Math.log(0.75));
    assertThrows(NullPointerException.class, () -> nd.addN(Arrays.asList(x, null)));
  }

  @Test
  public void errorsHaveSennitsMessage() {
    assertFails(SennitException.class, "broadcast_add", () -> floats(1, 2).add(floats(1, 2, 3)));
    assertFails(SennitException.class, "gentle", () -> nd.activation(floats(1), "gentle"));
    assertFails(SennitException.class, "no_such", () -> nd.call("no_such", List.of(), Map.of()));
    assertFails(
        SennitException.class,
        "colour",
        () -> nd.call("relu", List.of(floats(1)), Map.of("colour", 1)));
    NDArray failed = nd.take(floats(1), floats(5), o -> o.mode("raise"));
    assertFails(SennitException.class, "5", failed::toFloatArray);
  }

  @Test
  public void seedsRepeatDraws() {
    Sennit.seed(3);
    double[] first = nd.randomUniform(o -> o.shape(3)).toDoubleArray();
    Sennit.seed(3);
    assertValues(nd.randomUniform(o -> o.shape(3)), first);
  }

  @Test
  public void gradientsAreWrittenOrAdded() {
    NDArray x = floats(1, 2).attachGrad();
    NDArray y = floats(3, 4).attachGrad(GradReq.ADD);
    NDArray product = Autograd.record(() -> x.mul(y).add(x.detach()));
    Autograd.backward(List.of(product), List.of(floats(10, 10)), true);
    product.backward();
    assertValues(x.grad(), 3, 4);
    assertValues(y.grad(), 11, 22);
    assertFails(IllegalStateException.class, "attachGrad", () -> x.attachGrad(GradReq.NONE).grad());
    assertFails(
        IllegalArgumentException.class,
        "1 gradients for 2",
        () -> Autograd.backward(List.of(x, y), List.of(x), false));
  }

  @Test
  public void secondDerivatives() {
    NDArray x = floats(2).attachGrad();
    NDArray slope =
        Autograd.record(() -> Autograd.gradients(List.of(x.pow(3)), List.of(x), true).get(0));
    slope.backward();
    assertValues(slope, 12);
    assertValues(x.grad(), 12);
  }

  @Test
  public void modesBelongToTheirThreadAndBlock() throws Exception {
    assertTrue(
        Autograd.record(() -> Autograd.isTraining() && !Autograd.pause(Autograd::isRecording)));
    assertThrows(SennitException.class, () -> Autograd.record(() -> floats(1).reshape(2)));
    assertFalse(Autograd.isRecording() || Autograd.isTraining());
    NDArray shared = floats(1);
    onThreads(
        4,
        number -> {
          for (int i = 0; i < 200; i++) {
            try (Scope scope = new Scope()) {
              NDArray x = floats(number).attachGrad();
              Autograd.record(() -> x.mul(x).mul(shared)).backward();
              assertValues(x.grad(), 2 * number);
              assertFails(
                  SennitException.class,
                  "op" + number,
                  () -> nd.call("op" + number, List.of(), Map.of()));
            }
          }
        });
  }
}
