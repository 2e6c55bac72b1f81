package sennit.scaladsl

import java.{util => ju}

import sennit.{NDArray, Sennit, Symbol}

/** What the generated methods of [[Ops]] stand on. */
abstract class Calls[In, Out] private[scaladsl] (run: Calls.Run[In, Out]) {

  /** Calls an operator by its name in the registry. */
  final def call(name: String, inputs: Seq[In], settings: (String, Any)*): Out =
    invoke(name, inputs, settings.foldLeft(new Chosen)((all, pair) => all.set(pair._1, pair._2)))

  private[scaladsl] final def invoke(name: String, inputs: Seq[In], settings: Chosen): Out =
    run(name, Convert.toList(inputs), settings.values)
}

private[scaladsl] object Calls {
  type Run[In, Out] = (String, ju.List[In], ju.Map[String, Any]) => Out
}

/** The settings of a call, as Java takes them. */
private[scaladsl] final class Chosen {
  val values = new ju.LinkedHashMap[String, Any]

  def set(name: String, value: Any): Chosen = {
    values.put(name, forJava(value))
    this
  }

  /** Leaves out a default, which a saved symbol should not spell out. */
  def setUnless(name: String, value: Any, default: Any): Chosen =
    if (value == default) this else set(name, value)

  private def forJava(value: Any): Any = value match {
    case None               => null
    case Some(inner)        => forJava(inner)
    case ints: Ints         => forJava(ints.value)
    case items: Iterable[_] => Convert.toList(items.toList.map(forJava))
    case other              => other
  }
}

/** The operators on arrays. Each gives its one result, as a new array. */
object nd extends Ops[NDArray, NDArray](Sennit.nd.call(_, _, _)) {

  /** The same operators, giving all their results: `nd.all.split(x, 2)`. */
  val all: Ops[NDArray, Vector[NDArray]] = new Ops((name, inputs, settings) =>
    Convert.toVector(Sennit.nd.all().call(name, inputs, settings)))

  /** The same operators, writing their results to these arrays: `nd.into(x).relu(x)`. */
  def into(targets: NDArray*): Ops[NDArray, Unit] = {
    val operators = Sennit.nd.into(targets: _*)
    new Ops[NDArray, Unit](operators.call(_, _, _))
  }
}

/** The operators on symbols. An input that a node needs but is not given becomes a variable. */
object sym extends Ops[Symbol, Symbol](Sennit.sym.call(_, _, _)) {

  /** The same operators, giving their nodes this name instead of one like "convolution0". */
  def named(name: String): Ops[Symbol, Symbol] = new Ops(Sennit.sym.named(name).call(_, _, _))
}
