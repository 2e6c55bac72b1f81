package sennit;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static sennit.Sennit.nd;

import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.Test;

/** Closing, scopes, the cleaner, and nulls. */
public final class ResourceTest extends Fixture {

  @Test
  public void useAfterCloseIsAnError() {
    NDArray array = floats(1, 2);
    NDArray view = array.rows(1, 2);
    array.close();
    array.close();
    assertFails(IllegalStateException.class, "NDArray has been closed", array::toFloatArray);
    assertFails(IllegalStateException.class, "closed", () -> view.add(array));
    assertFails(IllegalStateException.class, "closed", () -> nd.into(array).relu(view));
    assertEquals("NDArray(closed)", array.toString());
    assertValues(view, 2);
  }

  @Test
  public void scopesCloseAllButWhatIsKept() {
    NDArray outside = floats(0);
    NDArray kept;
    NDArray exempt;
    try (Scope outer = new Scope()) {
      NDArray dropped;
      try (Scope inner = new Scope()) {
        dropped = floats(1);
        kept = inner.keep(dropped.add(1));
        exempt = Scope.exempt(floats(3));
        inner.keep(outside);
      }
      assertTrue(dropped.isClosed());
      assertValues(kept, 2);
    }
    assertTrue(kept.isClosed());
    assertValues(outside.add(exempt), 3);
  }

  @Test
  public void scopesCloseInAnyOrderAndOnAnyThread() throws Exception {
    Scope outer = new Scope();
    Scope inner = new Scope();
    NDArray[] foreign = new NDArray[1];
    outer.close();
    NDArray array = floats(1);
    onThreads(
        1,
        unused -> {
          foreign[0] = floats(2);
          inner.close();
        });
    assertTrue(array.isClosed());
    assertValues(foreign[0].add(floats(1)), 3);
  }

  @Test
  public void theCleanerFreesWhatIsForgotten() throws InterruptedException {
    NDArray watcher = new NDArray(Scope.exempt(floats(1)).handle());
    for (int i = 0; i < 6000; i++) {
      System.gc();
      try {
        watcher.shape();
      } catch (SennitException error) {
        assertTrue(error.getMessage().contains("freed"));
        assertThrows(SennitException.class, watcher::close);
        return;
      }
      Thread.sleep(10);
    }
    throw new AssertionError("the handle was never freed");
  }

  @Test
  public void closingDuringUseIsAnErrorAtWorst() throws Exception {
    for (int i = 0; i < 50; i++) {
      NDArray array = floats(1, 2);
      onThreads(
          4,
          number -> {
            try {
              assertValues(array.add(array), 2, 4);
            } catch (IllegalStateException | SennitException error) {
              assertTrue(array.isClosed());
            }
            array.close();
          });
    }
  }

  /** Gives null for each parameter of each method in turn. None may crash or pass. */
  @Test
  public void nullsAreRefused() throws ReflectiveOperationException {
    Symbol symbol = Symbol.variable("x").add(1);
    Executor executor = Executor.builder(symbol).input("x", 1).build();
    Predictor predictor = Predictor.builder(symbol.toJson(), new byte[0]).input("x", 1).build();
    NDArray array = floats(1);
    List<Object> receivers =
        List.of(array, symbol, executor, predictor, new CachedOp(symbol), Optimizer.sgd(1));
    List<Object> samples =
        List.of(
            array,
            symbol,
            "x",
            file("x"),
            List.of(array),
            Map.of("x", array),
            DType.UINT8,
            Device.cpu(),
            ByteBuffer.allocate(1),
            new long[] {1},
            new float[1],
            new double[1],
            new byte[1],
            new short[1],
            new int[1],
            new boolean[1]);
    List<Class<?>> types =
        new ArrayList<>(List.of(Autograd.class, ArrayFiles.class, Checkpoint.class, Sennit.class));
    receivers.forEach(each -> types.add(each.getClass()));
    for (Class<?> type : types) {
      Object receiver = receivers.stream().filter(type::isInstance).findAny().orElse(null);
      for (Method method : type.getDeclaredMethods()) {
        Class<?>[] parameters = method.getParameterTypes();
        for (int i = 0; i < parameters.length; i++) {
          if (Modifier.isPublic(method.getModifiers()) && !parameters[i].isPrimitive()) {
            Object[] arguments =
                Arrays.stream(parameters).map(each -> sample(each, samples)).toArray();
            arguments[i] = null;
            Throwable error =
                assertThrows(
                    method.toString(),
                    InvocationTargetException.class,
                    () -> method.invoke(receiver, arguments));
            assertEquals(
                method.toString(), NullPointerException.class, error.getCause().getClass());
          }
        }
      }
    }
  }

  private static Object sample(Class<?> type, List<Object> samples) {
    return type.isPrimitive()
        ? Array.get(Array.newInstance(type, 1), 0)
        : samples.stream().filter(type::isInstance).findFirst().orElse(null);
  }
}
