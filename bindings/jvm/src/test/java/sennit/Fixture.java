package sennit;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;
import org.junit.After;
import org.junit.Rule;
import org.junit.function.ThrowingRunnable;
import org.junit.rules.TemporaryFolder;

/** Gives each test a scope and a folder. */
public abstract class Fixture {
  @Rule public final TemporaryFolder folder = new TemporaryFolder();
  private final Scope scope = new Scope();

  @After
  public void closeScope() {
    scope.close();
  }

  Path file(String name) {
    return folder.getRoot().toPath().resolve(name);
  }

  static NDArray floats(float... values) {
    return NDArray.of(values);
  }

  static void assertValues(NDArray found, double... wanted) {
    assertArrayEquals(wanted, found.toDoubleArray(), 1e-5);
  }

  static void assertShape(long[] found, long... wanted) {
    assertArrayEquals(wanted, found);
  }

  static void assertFails(Class<? extends Throwable> kind, String words, ThrowingRunnable body) {
    String message = assertThrows(kind, body).getMessage();
    assertTrue(message, message.contains(words));
  }

  static void onThreads(int count, IntConsumer body) throws Exception {
    List<CompletableFuture<Void>> runs = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      int number = i;
      runs.add(
          CompletableFuture.runAsync(() -> body.accept(number), task -> new Thread(task).start()));
    }
    for (CompletableFuture<Void> run : runs) {
      run.get(10, TimeUnit.MINUTES);
    }
  }
}
