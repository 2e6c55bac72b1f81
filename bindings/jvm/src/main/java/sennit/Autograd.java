package sennit;

import java.util.List;
import java.util.function.Supplier;

/**
 * Gradients of the operators that a thread has recorded. Each thread has its own modes.
 *
 * <pre>{@code
 * x.attachGrad();
 * Autograd.record(() -> x.mul(x).sum()).backward();
 * NDArray slope = x.grad();
 * }</pre>
 */
public final class Autograd {
  private Autograd() {}

  /** Runs the body while recording, and with operators such as dropout in their training mode. */
  public static <T> T record(Supplier<T> body) {
    return withModes(true, true, body);
  }

  /** Runs the body without recording or training. */
  public static <T> T pause(Supplier<T> body) {
    return withModes(false, false, body);
  }

  /** Runs the body in these modes. */
  public static <T> T withModes(boolean isRecording, boolean isTraining, Supplier<T> body) {
    boolean wasRecording = Native.setRecording(isRecording);
    boolean wasTraining = Native.setTraining(isTraining);
    try {
      return body.get();
    } finally {
      Native.setTraining(wasTraining);
      Native.setRecording(wasRecording);
    }
  }

  /** Whether this thread records. */
  public static boolean isRecording() {
    return Native.isRecording();
  }

  /** Whether this thread's operators are in their training mode. */
  public static boolean isTraining() {
    return Native.isTraining();
  }

  /**
   * Fills the attached gradients of the variables that the heads were recorded from.
   *
   * @param headGradients one for each head, or none for ones
   * @param retainGraph whether the recording stays, for another pass
   */
  public static void backward(
      List<NDArray> heads, List<NDArray> headGradients, boolean retainGraph) {
    Resource[] ends = Native.resources(heads);
    Resource[] seeds = Native.resources(headGradients);
    if (seeds.length != 0 && seeds.length != ends.length) {
      throw new IllegalArgumentException(
          "there are " + seeds.length + " gradients for " + ends.length + " heads");
    }
    Native.backward(ends, seeds, null, retainGraph, false);
  }

  /**
   * The gradients of the sum of the heads as new arrays, one for each variable.
   *
   * @param createGraph whether they are recorded in turn, so that they can be differentiated
   */
  public static List<NDArray> gradients(
      List<NDArray> heads, List<NDArray> variables, boolean createGraph) {
    Resource[] wanted = Native.resources(variables);
    if (wanted.length == 0) {
      return List.of();
    }
    return NDArray.adopt(
        Native.backward(Native.resources(heads), null, wanted, createGraph, createGraph));
  }
}
