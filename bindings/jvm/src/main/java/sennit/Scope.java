package sennit;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Closes the resources that its thread makes while it is the innermost open scope.
 *
 * <pre>{@code
 * try (Scope scope = new Scope()) {
 *   return scope.keep(x.mul(x).add(1).sum());
 * }
 * }</pre>
 */
public final class Scope implements AutoCloseable {
  private static final ThreadLocal<Scope> INNERMOST = new ThreadLocal<>();

  private final Scope outer = current();
  private final Set<Resource> members = new HashSet<>();
  private volatile boolean isClosed;

  /** Opens a scope on the calling thread. */
  public Scope() {
    INNERMOST.set(this);
  }

  /** Takes the resource out of whatever scope has it, so that it lasts until it is closed. */
  public static <R extends Resource> R exempt(R resource) {
    resource.moveTo(null);
    return resource;
  }

  /**
   * If the resource belongs to this scope, hands it to the one around it, or else to the caller.
   */
  public <R extends Resource> R keep(R resource) {
    if (resource.owner() == this) {
      resource.moveTo(firstOpen(outer));
    }
    return resource;
  }

  /** Closes its resources. This may be called again, and on any thread. */
  @Override
  public void close() {
    List<Resource> closing;
    synchronized (members) {
      isClosed = true;
      closing = new ArrayList<>(members);
    }
    if (INNERMOST.get() == this) {
      INNERMOST.set(firstOpen(outer));
    }
    closing.forEach(Resource::close);
  }

  /** Null if there is none. */
  static Scope current() {
    return firstOpen(INNERMOST.get());
  }

  void add(Resource resource) {
    synchronized (members) {
      members.add(resource);
    }
  }

  void remove(Resource resource) {
    synchronized (members) {
      members.remove(resource);
    }
  }

  private static Scope firstOpen(Scope innermost) {
    Scope scope = innermost;
    while (scope != null && scope.isClosed) {
      scope = scope.outer;
    }
    return scope;
  }
}
