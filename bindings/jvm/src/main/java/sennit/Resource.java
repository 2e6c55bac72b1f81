package sennit;

import java.lang.ref.Cleaner;
import java.util.function.LongConsumer;

/**
 * Something that holds memory outside Java's heap. It belongs to the {@link Scope} in which it was
 * made, if any. One that is never closed is freed after it has become unreachable, but the
 * collector does not see its size, and so may come late.
 *
 * <p>Closing one does no harm to what was made from it. Using a closed one throws {@link
 * IllegalStateException}.
 */
public abstract class Resource implements AutoCloseable {
  private static final Cleaner CLEANER = Cleaner.create();

  private final long handle;
  private final Cleaner.Cleanable cleanable;
  private volatile boolean isClosed;
  private volatile Scope owner;

  Resource(long handle, LongConsumer free) {
    this.handle = handle;
    cleanable = CLEANER.register(this, () -> free.accept(handle));
    moveTo(Scope.current());
  }

  /** Whether it has been closed, by hand or with its scope. */
  public final boolean isClosed() {
    return isClosed;
  }

  /** Frees it. This may be called again, and on any thread. */
  @Override
  public void close() {
    isClosed = true;
    moveTo(null);
    cleanable.clean();
  }

  final void requireOpen() {
    if (isClosed) {
      throw new IllegalStateException("this " + getClass().getSimpleName() + " has been closed");
    }
  }

  /** For the native methods. */
  final long handle() {
    requireOpen();
    return handle;
  }

  final Scope owner() {
    return owner;
  }

  /** Null stands for no scope. */
  final void moveTo(Scope scope) {
    Scope previous = owner;
    if (previous != null) {
      previous.remove(this);
    }
    owner = scope;
    if (scope != null) {
      scope.add(this);
    }
  }
}
