import static sennit.Sennit.nd;
import static sennit.Sennit.sym;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import sennit.Checkpoint;
import sennit.DType;
import sennit.Executor;
import sennit.NDArray;
import sennit.Optimizer;
import sennit.Scope;
import sennit.Sennit;
import sennit.Symbol;

/** Trains an MLP on Fashion-MNIST with an executor. Arguments: DATA PREFIX */
public final class Train {
  private static final int BATCH = 100;
  private static final int PIXELS = 28 * 28;

  public static void main(String[] args) throws IOException {
    Sennit.seed(1);
    try (Scope program = new Scope()) {
      NDArray images = readIdx(Path.of(args[0], "train-images-idx3-ubyte"), 16).reshape(-1, PIXELS);
      NDArray labels = readIdx(Path.of(args[0], "train-labels-idx1-ubyte"), 8);

      Symbol hidden = sym.relu(sym.named("hidden").fullyConnected(Symbol.variable("data"), 128));
      Symbol scores = sym.named("scores").fullyConnected(hidden, 10);
      Symbol loss = sym.softmaxCrossEntropy(scores, Symbol.variable("label")).div(BATCH);
      Executor executor =
          Executor.builder(loss)
              .input("data", BATCH, PIXELS)
              .input("label", BATCH)
              .trainable()
              .build();
      for (String name : List.of("hidden_weight", "scores_weight")) {
        NDArray weight = executor.array(name);
        nd.into(weight).randomNormalLike(weight, options -> options.scale(0.05));
      }

      Optimizer optimizer = Optimizer.adam(0.002);
      for (long start = 0; start < labels.size(); start += BATCH) {
        try (Scope step = new Scope()) {
          executor
              .array("data")
              .set(images.rows(start, start + BATCH).cast(DType.FLOAT32).div(255));
          executor.array("label").set(labels.rows(start, start + BATCH));
          executor.forward(true);
          executor.backward();
          optimizer.step(executor);
        }
      }
      System.out.printf("last loss %.3f%n", executor.outputs().get(0).item());
      Checkpoint.save(Path.of(args[1]), 0, scores, executor.parameters());
    }
  }

  private static NDArray readIdx(Path file, int headerBytes) throws IOException {
    return NDArray.of(DType.UINT8, ByteBuffer.wrap(Files.readAllBytes(file)).position(headerBytes));
  }
}
