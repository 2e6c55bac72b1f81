package sennit;

import java.util.Locale;

/** The type of an array's elements. */
public enum DType {
  // In the order of their numbers in the C API.
  FLOAT32(4),
  FLOAT64(8),
  FLOAT16(2),
  UINT8(1),
  INT32(4),
  INT8(1),
  INT64(8),
  BOOL(1),
  INT16(2),
  UINT16(2),
  UINT32(4),
  UINT64(8),
  BFLOAT16(2);

  private final int bytes;

  DType(int bytes) {
    this.bytes = bytes;
  }

  /** The size of one element. */
  public int bytes() {
    return bytes;
  }

  /** Such as "float32". */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }

  static DType numbered(long number) {
    if (number < 0) {
      throw new SennitException("the array is a placeholder, without a type or values");
    }
    return values()[(int) number];
  }

  /** The type whose array in Java holds the bits of this one. */
  DType signed() {
    return switch (this) {
      case UINT8 -> INT8;
      case UINT16 -> INT16;
      case UINT32 -> INT32;
      case UINT64 -> INT64;
      default -> this;
    };
  }
}
