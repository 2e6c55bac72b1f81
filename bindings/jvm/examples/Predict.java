import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import sennit.Predictor;

/** Runs a model on a file of float32. Arguments: SYMBOL PARAMS INPUT OUTPUT SIZE... */
public final class Predict {
  public static void main(String[] args) throws IOException {
    long[] shape = Arrays.stream(args).skip(4).mapToLong(Long::parseLong).toArray();
    try (Predictor predictor =
        Predictor.builder(Path.of(args[0]), Path.of(args[1])).input("data", shape).build()) {
      writeFloats(Path.of(args[3]), predictor.predict(readFloats(Path.of(args[2]))));
    }
  }

  private static float[] readFloats(Path file) throws IOException {
    ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(file)).order(ByteOrder.LITTLE_ENDIAN);
    float[] values = new float[bytes.remaining() / Float.BYTES];
    bytes.asFloatBuffer().get(values);
    return values;
  }

  private static void writeFloats(Path file, float[] values) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(values.length * Float.BYTES);
    bytes.order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer().put(values);
    Files.write(file, bytes.array());
  }
}
