package sennit;

/** Where an array lives and is computed. */
public final class Device {
  private static final int CPU = 1;
  private static final int GPU = 2;
  private static final int PINNED = 3;

  final int type;
  private final int id;

  Device(int type, int id) {
    this.type = type;
    this.id = id;
  }

  /** The host, which is the default. */
  public static Device cpu() {
    return new Device(CPU, 0);
  }

  /** The GPU of that number, from 0 to before {@link Sennit#gpuCount}. */
  public static Device gpu(int id) {
    return new Device(GPU, id);
  }

  /** Whether it is a GPU, and not the host. */
  public boolean isGpu() {
    return type == GPU;
  }

  /** Its number among those of its kind. */
  public int id() {
    return id;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Device device && type == device.type && id == device.id;
  }

  @Override
  public int hashCode() {
    return 31 * id + type;
  }

  /** Such as "gpu(0)". */
  @Override
  public String toString() {
    String kind =
        switch (type) {
          case CPU -> "cpu";
          case GPU -> "gpu";
          case PINNED -> "cpu_pinned";
          default -> "cpu_shared";
        };
    return kind + "(" + id + ")";
  }
}
