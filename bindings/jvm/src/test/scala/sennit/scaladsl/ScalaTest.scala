package sennit.scaladsl

import scala.util.Try

import org.junit.Assert.{assertArrayEquals, assertEquals, assertFalse, assertTrue}
import org.junit.Test

import sennit.{CachedOp, DType, Fixture, NDArray, Optimizer, Symbol}

final class ScalaTest extends Fixture {
  private def array(values: Float*): NDArray = NDArray.of(values.toArray)

  private def check(found: NDArray, wanted: Double*): Unit =
    assertArrayEquals(wanted.toArray, found.toDoubleArray, 1e-5)

  @Test def arithmetic(): Unit = {
    val x = array(1, 2)
    check(-(x + x * x - x / x), -1, -5)
    check((x + 1) * 2 / 4 - 0.5, 0.5, 1)
    check(1 + 2 * (3 - x) + 4 / x, 9, 5)
    x(1) := x(0) * 7
    check(x, 1, 7)
  }

  @Test def integersStayUnlessTheyMeetADouble(): Unit = {
    val whole = NDArray.of(Array(1, 2))
    check(whole / 2 + 3 / whole + nd.maximumScalar(whole, 2), 5, 4)
    check(whole / 2.0 + 3.0 / whole + nd.maximumScalar(whole, 1.5), 5, 4.5)
  }

  @Test def namedAndDefaultArguments(): Unit = {
    val ones = nd.ones(shape = (1, 1, 3, 3), dtype = Some(DType.FLOAT64))
    val sums =
      nd.convolution(ones, ones, kernel = (3, 3), numFilter = 1, noBias = true, pad = Seq(0, 1))
    assertEquals(DType.FLOAT64, sums.dtype)
    check(sums, 6, 9, 6)
    check(nd.sum(sums, axis = 3), 21)
    check(nd.sum(sums, axis = None) + nd.ones(sums.shape).cast(DType.FLOAT64), 22, 22, 22)
    check(nd.slice(array(1, 2), begin = Seq(Some(1)), end = Seq(None), step = -1), 2, 1)
    check(nd.call("clip", Seq(array(1, 5)), "a_min" -> 2, "a_max" -> 3.5), 2, 3.5)
  }

  @Test def severalResultsAndTargets(): Unit = {
    val parts = nd.all.split(array(1, -2), numOutputs = 2, axis = 0)
    nd.into(parts(0)).addN(parts)
    check(nd.concat(parts, dim = 0), -1, -2)
  }

  @Test def scopesKeepTheirResults(): Unit = {
    var dropped = Option.empty[NDArray]
    val (one, many) = scoped {
      dropped = Some(array(1))
      (Some(array(2)), Map("all" -> List(Vector(Array(array(3))))))
    }
    assertTrue(dropped.get.isClosed)
    check(one.get + many("all").head(0)(0), 5)
    assertEquals(0, scoped(Iterator.from(0)).next())
  }

  @Test def loansEndOnErrors(): Unit = {
    val lent = array(1)
    val error = Try(withResource(lent)(x => record(x.reshape(2)))).failed.get
    assertTrue(error.isInstanceOf[sennit.SennitException])
    assertTrue(lent.isClosed)
    assertFalse(sennit.Autograd.isRecording)
  }

  @Test def autogradAndOptimizers(): Unit = {
    val x = array(3).attachGrad()
    check(record(gradients(x * x, Seq(x))).head, 6)
    record(x * pause(x * 2)).backward()
    Optimizer.sgd(0.5).step(Map("x" -> x))
    check(x, 0)
  }

  @Test def modelsAreBoundSavedAndRun(): Unit = {
    val net = sym.named("fc").fullyConnected(Symbol.variable("x"), numHidden = 1, noBias = true) * 2
    assertFalse(net.toJson.contains("flatten"))
    val prefix = folder.getRoot.toPath.resolve("net")
    saveCheckpoint(prefix, net, Map("fc_weight" -> array(3).reshape(1, 1)))
    val (symbol, weights) = loadCheckpoint(prefix)
    check(new CachedOp(symbol).apply(weights + ("x" -> array(1).reshape(1, 1))).head, 6)

    val executor = symbol.bind(Map("x" -> Seq(1, 1)), weights, trainable = true)
    executor.array("x").set(Array(5f))
    executor.forward(true)
    executor.backward()
    check(executor.gradient("fc_weight"), 10)

    val parameters = prefix.resolveSibling("net-0000.params")
    saveArrays(parameters, loadArrays(parameters).map { case (name, value) => (name, -value) })
    val json = prefix.resolveSibling("net-symbol.json")
    val predictor = loadPredictor(json, parameters, Map("x" -> Seq(1, 1)), outputs = Seq("fc"))
    assertArrayEquals(Array(-6f), predictor.predict(Array(2f)), 0f)
  }
}
