import static sennit.Sennit.nd;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import sennit.Autograd;
import sennit.NDArray;
import sennit.Predictor;
import sennit.Scope;
import sennit.SennitException;

/** The program that repeater.py describes. */
public final class Repeat {
  public static void main(String[] args) throws IOException {
    long[] shape = Arrays.stream(args).skip(2).mapToLong(Long::parseLong).toArray();
    float[] input = new float[(int) Arrays.stream(shape).reduce(1, Math::multiplyExact)];
    for (int i = 0; i < input.length; i++) {
      input[i] = i % 17 / 17f;
    }
    var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    try (Predictor predictor =
        Predictor.builder(Path.of(args[0]), Path.of(args[1])).input("data", shape).build()) {
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        String[] words = line.split(" ");
        Runnable work =
            words[0].equals("predict") ? () -> predictor.predict(input) : Repeat::operate;
        long start = System.nanoTime();
        for (int left = Integer.parseInt(words[1]); left > 0; left--) {
          work.run();
        }
        System.out.println((System.nanoTime() - start) / 1e9);
      }
    }
  }

  private static void operate() {
    try (Scope scope = new Scope()) {
      NDArray x = NDArray.of(new float[] {1, -2, 3, 4}, 2, 2).attachGrad();
      Autograd.record(() -> nd.relu(x).mul(x).sum()).backward();
      if (!Arrays.equals(x.grad().toFloatArray(), new float[] {2, 0, 6, 8})) {
        throw new AssertionError("the gradient is wrong");
      }
      try {
        x.reshape(3);
      } catch (SennitException expected) {
        return;
      }
      throw new AssertionError("a bad shape was accepted");
    }
  }
}
