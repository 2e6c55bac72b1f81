package sennit.scaladsl

import java.util.function.Supplier
import java.{util => ju}

import scala.util.control.NonFatal

import sennit.{Autograd, Checkpoint, Resource, Scope, Sennit}

/** Blocks that lend a resource or a mode. */
trait Loans {

  /** Lends the resource to the body, and closes it afterwards. */
  def withResource[R <: AutoCloseable, A](resource: R)(body: R => A): A = {
    var failure: Option[Throwable] = None
    try body(resource)
    catch {
      case error: Throwable =>
        failure = Some(error)
        throw error
    } finally {
      try resource.close()
      catch { case NonFatal(error) if failure.nonEmpty => failure.foreach(_.addSuppressed(error)) }
    }
  }

  /** Closes what the body makes, except for its result and what that holds in tuples, options, case
    * classes, arrays and strict collections.
    */
  def scoped[A](body: => A): A = withResource(new Scope) { scope =>
    val result = body
    keepAll(scope, result)
    result
  }

  /** Runs the body while autograd records, with operators such as dropout in training mode. */
  def record[A](body: => A): A = Autograd.record(supplier(body))

  /** Runs the body without recording or training. */
  def pause[A](body: => A): A = Autograd.pause(supplier(body))

  /** Runs the body in these modes of autograd. */
  def withModes[A](isRecording: Boolean, isTraining: Boolean)(body: => A): A =
    Autograd.withModes(isRecording, isTraining, supplier(body))

  /** Runs the body with NumPy's shapes, in which a size of 0 is empty and not unknown. */
  def withNumpyShapes[A](body: => A): A = Sennit.withNumpyShapes(supplier(body))

  private def supplier[A](body: => A): Supplier[A] = new Supplier[A] { def get(): A = body }

  private def keepAll(scope: Scope, value: Any): Unit = {
    def each(items: Iterator[Any]): Unit = items.foreach(keepAll(scope, _))
    value match {
      case resource: Resource               => scope.keep(resource)
      case model: Checkpoint                => each(Iterator(model.symbol, model.parameters))
      case items: List[_]                   => each(items.iterator)
      case items: collection.IndexedSeq[_]  => each(items.iterator)
      case items: collection.mutable.Seq[_] => each(items.iterator)
      case items: collection.Set[_]         => each(items.iterator)
      case items: collection.Map[_, _]      => each(items.iterator)
      case items: Array[AnyRef]             => each(items.iterator)
      case items: ju.Collection[_]          => each(items.toArray.iterator)
      case items: ju.Map[_, _]              => keepAll(scope, items.values)
      case product: Product                 => each(product.productIterator)
      case _                                => ()
    }
  }
}
