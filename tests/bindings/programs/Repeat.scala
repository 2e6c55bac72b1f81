import java.nio.file.Paths

import scala.io.Source
import scala.util.Try

import sennit._
import sennit.scaladsl._

/** The program that repeater.py describes. */
object Repeat {
  def main(args: Array[String]): Unit = {
    val shape = args.drop(2).map(_.toLong).toList
    val input = Array.tabulate(shape.product.toInt)(_ % 17 / 17f)
    val files = args.take(2).map(Paths.get(_))
    withResource(loadPredictor(files(0), files(1), Map("data" -> shape))) { model =>
      for (words <- Source.stdin.getLines().map(_.split(" "))) {
        val start = System.nanoTime()
        for (_ <- 1 to words(1).toInt)
          if (words(0) == "predict") model.predict(input) else operate()
        println((System.nanoTime() - start) / 1e9)
      }
    }
  }

  private def operate(): Unit = scoped {
    val x = NDArray.of(Array(1f, -2f, 3f, 4f), 2, 2).attachGrad()
    record(nd.sum(nd.relu(x) * x)).backward()
    assert(x.grad.toFloatArray.sameElements(Seq(2f, 0f, 6f, 8f)))
    assert(Try(x.reshape(3)).failed.get.isInstanceOf[SennitException])
  }
}
