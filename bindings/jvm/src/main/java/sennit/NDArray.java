package sennit;

import static sennit.Sennit.nd;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.ReadOnlyBufferException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntFunction;

/**
 * An array of any rank on a device. Its values come from and go to Java's arrays in row-major
 * order. They are converted if the types differ, but an unsigned type keeps its bits in the signed
 * one of the same width.
 *
 * <p>Threads may share an array, except while one of them gives it a gradient or records a write to
 * it.
 */
public final class NDArray extends Operand<NDArray> {
  NDArray(long handle) {
    super(handle, Native::freeArray);
  }

  /** A copy of the values, as float32. Without a shape it has one axis. */
  public static NDArray of(float[] values, long... shape) {
    return copyOf(DType.FLOAT32, values, 0, values.length, shape);
  }

  /** A copy of the values, as float64. Without a shape it has one axis. */
  public static NDArray of(double[] values, long... shape) {
    return copyOf(DType.FLOAT64, values, 0, values.length, shape);
  }

  /** A copy of the values, as int8. Without a shape it has one axis. */
  public static NDArray of(byte[] values, long... shape) {
    return copyOf(DType.INT8, values, 0, values.length, shape);
  }

  /** A copy of the values, as int16. Without a shape it has one axis. */
  public static NDArray of(short[] values, long... shape) {
    return copyOf(DType.INT16, values, 0, values.length, shape);
  }

  /** A copy of the values, as int32. Without a shape it has one axis. */
  public static NDArray of(int[] values, long... shape) {
    return copyOf(DType.INT32, values, 0, values.length, shape);
  }

  /** A copy of the values, as int64. Without a shape it has one axis. */
  public static NDArray of(long[] values, long... shape) {
    return copyOf(DType.INT64, values, 0, values.length, shape);
  }

  /** A copy of the values, as bool. Without a shape it has one axis. */
  public static NDArray of(boolean[] values, long... shape) {
    return copyOf(DType.BOOL, values, 0, values.length, shape);
  }

  /**
   * A copy of the buffer's remaining bytes, as elements of any type. Unless those are single bytes,
   * the buffer must have the machine's byte order. Its position stays as it is.
   */
  public static NDArray of(DType dtype, ByteBuffer bytes, long... shape) {
    int count = countElements(dtype, bytes);
    if (dtype == DType.BOOL) { // Which must be 0 or 1.
      try (NDArray numbers = of(DType.UINT8, bytes, shape)) {
        return numbers.cast(dtype);
      }
    }
    if (bytes.isDirect()) {
      return copyOf(dtype, bytes, bytes.position(), count, shape);
    }
    ByteBuffer open =
        bytes.hasArray()
            ? bytes
            : ByteBuffer.allocate(bytes.remaining()).put(bytes.duplicate()).flip();
    return copyOf(dtype, open.array(), open.arrayOffset() + open.position(), count, shape);
  }

  /** Zeros of float32 on the CPU. */
  public static NDArray zeros(long... shape) {
    return zeros(DType.FLOAT32, Device.cpu(), shape);
  }

  /** Zeros of a type, on a device. A size may be 0, and without any it is a single number. */
  public static NDArray zeros(DType dtype, Device device, long... shape) {
    Objects.requireNonNull(dtype, "dtype");
    Objects.requireNonNull(device, "device");
    return Sennit.withNumpyShapes(
        () -> nd.zeros(options -> options.shape(shape.clone()).dtype(dtype).ctx(device)));
  }

  /** The size of each axis. */
  public long[] shape() {
    return Native.shape(this);
  }

  /** The number of elements. */
  public long size() {
    return product(shape());
  }

  /** The type of the elements. */
  public DType dtype() {
    return DType.numbered(Native.dtype(this));
  }

  /** Where it lives. */
  public Device device() {
    long[] numbers = Native.device(this);
    return new Device((int) numbers[0], (int) numbers[1]);
  }

  /** Waits for the values, and gives them as floats. */
  public float[] toFloatArray() {
    return read(DType.FLOAT32, float[]::new);
  }

  /** Waits for the values, and gives them as doubles. */
  public double[] toDoubleArray() {
    return read(DType.FLOAT64, double[]::new);
  }

  /** Waits for the values, and gives them as bytes. */
  public byte[] toByteArray() {
    return read(DType.INT8, byte[]::new);
  }

  /** Waits for the values, and gives them as shorts. */
  public short[] toShortArray() {
    return read(DType.INT16, short[]::new);
  }

  /** Waits for the values, and gives them as ints. */
  public int[] toIntArray() {
    return read(DType.INT32, int[]::new);
  }

  /** Waits for the values, and gives them as longs. */
  public long[] toLongArray() {
    return read(DType.INT64, long[]::new);
  }

  /** Waits for the values, and gives them as booleans. */
  public boolean[] toBooleanArray() {
    return read(DType.BOOL, boolean[]::new);
  }

  /** Waits for the value of an array with one element. */
  public double item() {
    if (size() != 1) {
      throw new IllegalStateException("item() needs one element, but this is " + this);
    }
    return toDoubleArray()[0];
  }

  /**
   * Waits for the values, and writes their bytes to the buffer, whose remaining bytes must be just
   * as many. The rules for {@link #of(DType, ByteBuffer, long...)} hold.
   */
  public void copyTo(ByteBuffer bytes) {
    if (bytes.isReadOnly()) {
      throw new ReadOnlyBufferException();
    }
    int count = countElements(dtype(), bytes);
    try (Scope scope = new Scope()) {
      if (bytes.isDirect()) {
        Native.read(dense(), bytes, bytes.position(), count);
      } else {
        Native.read(dense(), bytes.array(), bytes.arrayOffset() + bytes.position(), count);
      }
    }
  }

  /** A dense copy on a device. */
  public NDArray copyTo(Device device) {
    try (Scope scope = new Scope()) {
      NDArray copy = allocate(dtype(), shape(), device);
      copy.set(this);
      return scope.keep(copy);
    }
  }

  /** Overwrites all elements. */
  public void set(float[] values) {
    write(DType.FLOAT32, values, values.length);
  }

  /** Overwrites all elements. */
  public void set(double[] values) {
    write(DType.FLOAT64, values, values.length);
  }

  /** Overwrites all elements. */
  public void set(byte[] values) {
    write(DType.INT8, values, values.length);
  }

  /** Overwrites all elements. */
  public void set(short[] values) {
    write(DType.INT16, values, values.length);
  }

  /** Overwrites all elements. */
  public void set(int[] values) {
    write(DType.INT32, values, values.length);
  }

  /** Overwrites all elements. */
  public void set(long[] values) {
    write(DType.INT64, values, values.length);
  }

  /** Overwrites all elements. */
  public void set(boolean[] values) {
    write(DType.BOOL, values, values.length);
  }

  /** Overwrites all elements with those of an array of the same shape, on any device. */
  public void set(NDArray source) {
    try (NDArray converted = source.dtype() == dtype() ? null : source.cast(dtype())) {
      nd.into(this).call("_copyto", List.of(converted == null ? source : converted), Map.of());
    }
  }

  /** A view of one position along the first axis. */
  public NDArray row(long index) {
    return new NDArray(Native.row(this, index));
  }

  /** A view of the rows from {@code begin} to before {@code end}. */
  public NDArray rows(long begin, long end) {
    return new NDArray(Native.rows(this, begin, end));
  }

  /** Waits until the values have been computed, and throws the error if that failed. */
  public void waitToRead() {
    Native.waitToRead(this);
  }

  /** Makes it a variable, whose gradient each backward pass overwrites. Returns this array. */
  public NDArray attachGrad() {
    return attachGrad(GradReq.WRITE);
  }

  /** Makes it a variable, whose gradient starts as zeros. Returns this array. */
  public NDArray attachGrad(GradReq request) {
    try (NDArray gradient = request == GradReq.NONE ? null : zerosLike()) {
      Native.markVariable(this, request.number, gradient);
    }
    return this;
  }

  /** A view of the gradient that was attached to it. */
  public NDArray grad() {
    long gradient = Native.gradient(this);
    if (gradient == 0) {
      throw new IllegalStateException("this array has no gradient: call attachGrad() first");
    }
    return new NDArray(gradient);
  }

  /** Gives the variables that it was recorded from the gradients of its sum. */
  public void backward() {
    Autograd.backward(List.of(this), List.of(), false);
  }

  /** A view through which no gradient flows. */
  public NDArray detach() {
    return new NDArray(Native.detach(this));
  }

  @Override
  public Operators<NDArray, NDArray> operators() {
    return nd;
  }

  /** Such as "NDArray(float32, [2, 3], cpu(0))". It does not wait for the values. */
  @Override
  public String toString() {
    if (isClosed() || Native.dtype(this) < 0) {
      return isClosed() ? "NDArray(closed)" : "NDArray(placeholder)";
    }
    return "NDArray(" + dtype() + ", " + Arrays.toString(shape()) + ", " + device() + ")";
  }

  @Override
  NDArray self() {
    return this;
  }

  /** They are dense, and have no history. */
  NDArray zerosLike() {
    try (Scope scope = new Scope()) {
      NDArray zeros = allocate(dtype(), shape(), device());
      Autograd.pause(() -> nd.into(zeros).setValue(0));
      return scope.keep(zeros);
    }
  }

  static List<NDArray> adopt(long[] handles) {
    return Arrays.stream(handles).mapToObj(NDArray::new).toList();
  }

  static long product(long[] shape) {
    return Arrays.stream(shape).reduce(1, Math::multiplyExact);
  }

  /** The length of an array of Java's for that shape. */
  static int length(long[] shape) {
    long size = product(shape);
    if (size > Integer.MAX_VALUE) {
      throw new IllegalStateException(size + " elements are too many for an array of Java's");
    }
    return (int) size;
  }

  /** Its shape is meant as it stands, even without axes. */
  private static NDArray allocate(DType dtype, long[] shape, Device device) {
    return Sennit.withNumpyShapes(
        () -> new NDArray(Native.newArray(shape, device.type, device.id(), dtype.ordinal())));
  }

  private static NDArray copyOf(DType dtype, Object memory, int offset, int count, long[] shape) {
    try (Scope scope = new Scope()) {
      NDArray array = allocate(dtype, shape.length > 0 ? shape : new long[] {count}, Device.cpu());
      Native.write(array, memory, offset, count);
      return scope.keep(array);
    }
  }

  private static int countElements(DType dtype, ByteBuffer bytes) {
    if (dtype.bytes() > 1 && bytes.order() != ByteOrder.nativeOrder()) {
      throw new IllegalArgumentException(
          "a buffer of " + dtype + " must have the order ByteOrder.nativeOrder()");
    }
    if (bytes.remaining() % dtype.bytes() != 0) {
      throw new IllegalArgumentException(
          bytes.remaining() + " bytes are no whole number of " + dtype + " elements");
    }
    return bytes.remaining() / dtype.bytes();
  }

  private NDArray dense() {
    return Native.isSparse(this) ? nd.castStorage(detach(), "default") : this;
  }

  private <A> A read(DType type, IntFunction<A> newArray) {
    int count = length(shape());
    A values = newArray.apply(count);
    try (Scope scope = new Scope()) {
      Native.read(
          dtype().signed() == type ? dense() : dense().detach().cast(type), values, 0, count);
    }
    return values;
  }

  private void write(DType type, Object values, int count) {
    if (dtype().signed() == type && !Native.isSparse(this)) {
      Native.write(this, values, 0, count);
      return;
    }
    try (Scope scope = new Scope()) {
      NDArray given = allocate(dtype().signed() == type ? dtype() : type, shape(), device());
      Native.write(given, values, 0, count);
      set(given);
    }
  }
}
