import java.nio.ByteBuffer
import java.nio.file.{Files, Paths}

import sennit._
import sennit.scaladsl._

/** Trains an MLP on Fashion-MNIST with autograd. Arguments: DATA PREFIX */
object Train {
  private val Batch = 100

  /** It serves arrays, to train, and symbols, to save. */
  private def mlp[T >: Null](ops: Ops[T, T], data: T, weight: String => T): T = {
    val hidden = ops.fullyConnected(data, weight("w1"), weight("b1"), numHidden = 128)
    ops.fullyConnected(ops.relu(hidden), weight("w2"), weight("b2"), numHidden = 10)
  }

  def main(args: Array[String]): Unit = scoped {
    def readIdx(name: String, headerBytes: Int): NDArray = {
      val bytes = Files.readAllBytes(Paths.get(args(0), name))
      NDArray.of(DType.UINT8, ByteBuffer.wrap(bytes, headerBytes, bytes.length - headerBytes))
    }
    val images = readIdx("train-images-idx3-ubyte", 16).reshape(-1, 28 * 28)
    val labels = readIdx("train-labels-idx1-ubyte", 8)

    Sennit.seed(1)
    val weights = Map(
      "w1" -> nd.randomNormal(scale = 0.05, shape = (128, 28 * 28)),
      "b1" -> nd.zeros(128),
      "w2" -> nd.randomNormal(scale = 0.05, shape = (10, 128)),
      "b2" -> nd.zeros(10))
    weights.values.foreach(_.attachGrad())

    val optimizer = Optimizer.adam(0.002)
    for (start <- 0L until labels.size by Batch) scoped {
      val data = images.rows(start, start + Batch).cast(DType.FLOAT32) / 255
      val label = labels.rows(start, start + Batch).cast(DType.FLOAT32)
      record(nd.softmaxCrossEntropy(mlp(nd, data, weights), label) / Batch).backward()
      optimizer.step(weights)
    }
    saveCheckpoint(Paths.get(args(1)), mlp(sym, Symbol.variable("data"), Symbol.variable), weights)
  }
}
