import java.nio.ByteBuffer
import java.nio.ByteOrder.LITTLE_ENDIAN
import java.nio.file.{Files, Paths}

import sennit.scaladsl._

/** Runs a model on a file of float32. Arguments: SYMBOL PARAMS INPUT OUTPUT SIZE... */
object Predict {
  def main(args: Array[String]): Unit = {
    val files = args.take(4).map(Paths.get(_))
    val shape = args.drop(4).map(_.toLong).toList

    val stored = ByteBuffer.wrap(Files.readAllBytes(files(2))).order(LITTLE_ENDIAN).asFloatBuffer
    val input = Array.fill(stored.remaining)(stored.get())
    val output = scoped(loadPredictor(files(0), files(1), Map("data" -> shape)).predict(input))

    val bytes = ByteBuffer.allocate(4 * output.length).order(LITTLE_ENDIAN)
    bytes.asFloatBuffer.put(output)
    Files.write(files(3), bytes.array)
  }
}
