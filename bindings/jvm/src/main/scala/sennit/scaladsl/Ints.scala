package sennit.scaladsl

import scala.language.implicitConversions

/** A shape or some axes, as a setting. Write `1`, `(3, 3)`, `Seq(1, 2, 3)`, `x.shape` or `None`,
  * and for the open end of a slice `Seq(None, Some(2))`.
  */
final class Ints private (private[scaladsl] val value: Option[Seq[Any]]) {
  override def equals(other: Any): Boolean = other match {
    case ints: Ints => value == ints.value
    case _          => false
  }

  override def hashCode: Int = value.hashCode

  override def toString: String = value.fold("None")(_.mkString("(", ", ", ")"))
}

object Ints {
  val none: Ints = new Ints(None)

  def apply(numbers: Long*): Ints = of(numbers)

  implicit def fromLong(number: Long): Ints = Ints(number)
  implicit def fromInt(number: Int): Ints = Ints(number.toLong)
  implicit def fromPair(pair: (Int, Int)): Ints = of(pair.productIterator.toList)
  implicit def fromTriple(triple: (Int, Int, Int)): Ints = of(triple.productIterator.toList)
  implicit def fromQuadruple(all: (Int, Int, Int, Int)): Ints = of(all.productIterator.toList)
  implicit def fromSeq[N: Integral](numbers: Seq[N]): Ints = of(numbers)
  implicit def fromArray(numbers: Array[Long]): Ints = of(numbers.toList)
  implicit def fromOptions(numbers: Seq[Option[Int]]): Ints = of(numbers)
  implicit def fromNone(absent: None.type): Ints = new Ints(absent)

  private def of(items: Seq[Any]): Ints = new Ints(Some(items))
}
