package sennit;

/** What a backward pass does to the array of a gradient. */
public enum GradReq {
  /** There is no gradient. */
  NONE(0),
  /** It is overwritten. */
  WRITE(1),
  /** It is added to. */
  ADD(3);

  final int number;

  GradReq(int number) {
    this.number = number;
  }
}
