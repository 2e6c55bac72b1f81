package sennit;

import static java.util.Objects.requireNonNull;

import java.util.function.LongConsumer;

/**
 * The arithmetic that arrays and symbols share. Operands are broadcast against each other. Integers
 * stay integers, in a division too, unless the other operand is a {@code double}, as in Java.
 *
 * @param <T> {@link NDArray} or {@link Symbol}
 */
public abstract class Operand<T extends Operand<T>> extends Resource {
  Operand(long handle, LongConsumer free) {
    super(handle, free);
  }

  /** {@link Sennit#nd} or {@link Sennit#sym}, for code that serves both. */
  public abstract Operators<T, T> operators();

  abstract T self();

  /** Plus the other, element by element. */
  public final T add(T other) {
    return operators().broadcastAdd(self(), requireNonNull(other, "other"));
  }

  /** Plus a number. */
  public final T add(double number) {
    return operators().plusScalar(self(), number);
  }

  /** Plus an integer. */
  public final T add(long number) {
    return operators().plusScalar(self(), number);
  }

  /** Minus the other, element by element. */
  public final T sub(T other) {
    return operators().broadcastSub(self(), requireNonNull(other, "other"));
  }

  /** Minus a number. */
  public final T sub(double number) {
    return operators().minusScalar(self(), number);
  }

  /** Minus an integer. */
  public final T sub(long number) {
    return operators().minusScalar(self(), number);
  }

  /** Times the other, element by element. */
  public final T mul(T other) {
    return operators().broadcastMul(self(), requireNonNull(other, "other"));
  }

  /** Times a number. */
  public final T mul(double number) {
    return operators().mulScalar(self(), number);
  }

  /** Times an integer. */
  public final T mul(long number) {
    return operators().mulScalar(self(), number);
  }

  /** Divided by the other, element by element. */
  public final T div(T other) {
    return operators().broadcastDiv(self(), requireNonNull(other, "other"));
  }

  /** Divided by a number. */
  public final T div(double number) {
    return operators().divScalar(self(), number);
  }

  /** Divided by an integer. */
  public final T div(long number) {
    return operators().divScalar(self(), number);
  }

  /** To the power of the other, element by element. */
  public final T pow(T other) {
    return operators().broadcastPower(self(), requireNonNull(other, "other"));
  }

  /** To the power of a number. */
  public final T pow(double number) {
    return operators().powerScalar(self(), number);
  }

  /** To the power of an integer. */
  public final T pow(long number) {
    return operators().powerScalar(self(), number);
  }

  /** The number minus this. */
  public final T rsub(double number) {
    return operators().rminusScalar(self(), number);
  }

  /** The integer minus this. */
  public final T rsub(long number) {
    return operators().rminusScalar(self(), number);
  }

  /** The number divided by this. */
  public final T rdiv(double number) {
    return operators().rdivScalar(self(), number);
  }

  /** The integer divided by this. */
  public final T rdiv(long number) {
    return operators().rdivScalar(self(), number);
  }

  /** With the opposite signs. */
  public final T neg() {
    return operators().negative(self());
  }

  /** The matrix product. */
  public final T dot(T other) {
    return operators().dot(self(), requireNonNull(other, "other"));
  }

  /** The sums along these axes, or without any the sum of all elements. */
  public final T sum(long... axes) {
    return operators().sum(self(), options -> options.axis(axes));
  }

  /** The means along these axes, or without any the mean of all elements. */
  public final T mean(long... axes) {
    return operators().mean(self(), options -> options.axis(axes));
  }

  /** A copy in another shape. One size may be -1, for what is left. */
  public final T reshape(long... shape) {
    return operators().reshape(self(), options -> options.shape(shape));
  }

  /** A copy in another type. */
  public final T cast(DType dtype) {
    return operators().cast(self(), dtype);
  }
}
