package sennit

import java.nio.file.Path

/** Sennit for Scala. Import `sennit._` for the classes, and `sennit.scaladsl._` for this. */
package object scaladsl extends Loans {

  /** Arithmetic on arrays and on symbols. Operands are broadcast against each other. */
  implicit final class OperandSyntax[T <: Operand[T]](private val self: Operand[T]) extends AnyVal {
    def +(other: T): T = self.add(other)
    def +(number: Double): T = self.add(number)
    def +(number: Long): T = self.add(number)
    def -(other: T): T = self.sub(other)
    def -(number: Double): T = self.sub(number)
    def -(number: Long): T = self.sub(number)
    def *(other: T): T = self.mul(other)
    def *(number: Double): T = self.mul(number)
    def *(number: Long): T = self.mul(number)
    def /(other: T): T = self.div(other)
    def /(number: Double): T = self.div(number)
    def /(number: Long): T = self.div(number)
    def unary_- : T = self.neg()
  }

  /** The same with a Double first. */
  implicit final class DoubleSyntax(private val number: Double) extends AnyVal {
    def +[T <: Operand[T]](other: Operand[T]): T = other.add(number)
    def -[T <: Operand[T]](other: Operand[T]): T = other.rsub(number)
    def *[T <: Operand[T]](other: Operand[T]): T = other.mul(number)
    def /[T <: Operand[T]](other: Operand[T]): T = other.rdiv(number)
  }

  /** The same with an integer first. */
  implicit final class LongSyntax(private val number: Long) extends AnyVal {
    def +[T <: Operand[T]](other: Operand[T]): T = other.add(number)
    def -[T <: Operand[T]](other: Operand[T]): T = other.rsub(number)
    def *[T <: Operand[T]](other: Operand[T]): T = other.mul(number)
    def /[T <: Operand[T]](other: Operand[T]): T = other.rdiv(number)
  }

  implicit final class ArraySyntax(private val self: NDArray) extends AnyVal {

    /** A view of one position along the first axis. */
    def apply(row: Long): NDArray = self.row(row)

    /** Overwrites the elements, so that all views see the change: `x := x * 2`. */
    def :=(source: NDArray): Unit = self.set(source)
  }

  implicit final class SymbolSyntax(private val self: Symbol) extends AnyVal {

    /** Binds it to `arrays`, and to zeros for whatever those lack.
      *
      * @param inputs the shapes of the data and the labels
      * @param trainable whether each other argument has a gradient
      * @param gradients exceptions from that
      */
    def bind(
        inputs: Map[String, Seq[Long]],
        arrays: Map[String, NDArray] = Map.empty,
        dtypes: Map[String, DType] = Map.empty,
        trainable: Boolean = false,
        gradients: Map[String, GradReq] = Map.empty,
        device: Device = Device.cpu()): Executor = {
      val builder = Executor.builder(self).arrays(Convert.toJavaMap(arrays)).device(device)
      for ((name, shape) <- inputs) builder.input(name, shape: _*)
      for ((name, dtype) <- dtypes) builder.dtype(name, dtype)
      for ((name, request) <- gradients) builder.gradient(name, request)
      (if (trainable) builder.trainable() else builder).build()
    }
  }

  implicit final class CachedOpSyntax(private val self: CachedOp) extends AnyVal {

    /** The outputs, for an array of each of the symbol's inputs. */
    def apply(inputs: Map[String, NDArray]): Vector[NDArray] =
      Convert.toVector(self.call(Convert.toJavaMap(inputs)))
  }

  implicit final class OptimizerSyntax(private val self: Optimizer) extends AnyVal {

    /** Updates these weights from their attached gradients. */
    def step(weights: Map[String, NDArray]): Unit = self.step(Convert.toJavaMap(weights))
  }

  /** The gradients of the head's sum. With `createGraph` they can be differentiated in turn. */
  def gradients(
      head: NDArray,
      variables: Seq[NDArray],
      createGraph: Boolean = false): Vector[NDArray] = {
    val heads = Convert.toList(List(head))
    Convert.toVector(Autograd.gradients(heads, Convert.toList(variables), createGraph))
  }

  /** Loads a model. The nodes named in `outputs` take the place of its own outputs. */
  def loadPredictor(
      symbol: Path,
      parameters: Path,
      inputs: Map[String, Seq[Long]],
      outputs: Seq[String] = Nil,
      device: Device = Device.cpu()): Predictor = {
    val builder = Predictor.builder(symbol, parameters).outputs(outputs: _*).device(device)
    for ((name, shape) <- inputs) builder.input(name, shape: _*)
    builder.build()
  }

  /** Writes a file such as .params. */
  def saveArrays(file: Path, arrays: Map[String, NDArray]): Unit =
    ArrayFiles.save(file, Convert.toJavaMap(arrays))

  /** Reads a file such as .params. */
  def loadArrays(file: Path): Map[String, NDArray] = Convert.toMap(ArrayFiles.load(file))

  /** Writes PREFIX-symbol.json and PREFIX-0000.params, whose number is the epoch. */
  def saveCheckpoint(
      prefix: Path,
      symbol: Symbol,
      parameters: Map[String, NDArray],
      epoch: Int = 0): Unit =
    Checkpoint.save(prefix, epoch, symbol, Convert.toJavaMap(parameters))

  /** Reads those files. */
  def loadCheckpoint(prefix: Path, epoch: Int = 0): (Symbol, Map[String, NDArray]) = {
    val model = Checkpoint.load(prefix, epoch)
    (model.symbol, Convert.toMap(model.parameters))
  }
}
