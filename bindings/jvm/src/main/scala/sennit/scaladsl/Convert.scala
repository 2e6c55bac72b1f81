package sennit.scaladsl

import java.{util => ju}

/** Copies collections. Scala's own converters have no import that suits both 2.11 and 2.13. */
private[scaladsl] object Convert {
  def toList[A](items: Iterable[A]): ju.List[A] = {
    val list = new ju.ArrayList[A]
    items.foreach(list.add(_))
    list
  }

  def toJavaMap[A](pairs: Iterable[(String, A)]): ju.Map[String, A] = {
    val map = new ju.LinkedHashMap[String, A]
    for ((name, value) <- pairs) map.put(name, value)
    map
  }

  def toVector[A](items: ju.Collection[A]): Vector[A] = {
    val each = items.iterator
    Vector.fill(items.size)(each.next())
  }

  def toMap[A](map: ju.Map[String, A]): Map[String, A] =
    toVector(map.entrySet).map(entry => (entry.getKey, entry.getValue)).toMap
}
