package sennit;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static sennit.Sennit.nd;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.ReadOnlyBufferException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.Test;

/** Values on their way to and from arrays, and their files. */
public final class NDArrayTest extends Fixture {

  @Test
  public void eachOfJavasTypesKeepsItsExtremes() {
    float[] floats = {Float.MIN_VALUE, Float.NaN, -Float.MAX_VALUE};
    assertArrayEquals(floats, NDArray.of(floats).toFloatArray(), 0);
    double[] doubles = {Double.MIN_VALUE, Math.PI, Double.NEGATIVE_INFINITY};
    assertArrayEquals(doubles, NDArray.of(doubles).toDoubleArray(), 0);
    byte[] bytes = {Byte.MIN_VALUE, Byte.MAX_VALUE};
    assertArrayEquals(bytes, NDArray.of(bytes).toByteArray());
    short[] shorts = {Short.MIN_VALUE, Short.MAX_VALUE};
    assertArrayEquals(shorts, NDArray.of(shorts).toShortArray());
    int[] ints = {Integer.MIN_VALUE, Integer.MAX_VALUE};
    assertArrayEquals(ints, NDArray.of(ints).toIntArray());
    long[] longs = {Long.MIN_VALUE, Long.MAX_VALUE - 1};
    assertArrayEquals(longs, NDArray.of(longs).toLongArray());
    boolean[] booleans = {true, false};
    assertArrayEquals(booleans, NDArray.of(booleans).toBooleanArray());
  }

  @Test
  public void everyTypeConvertsAndHasItsBytes() {
    for (DType dtype : DType.values()) {
      NDArray array = NDArray.zeros(dtype, Device.cpu(), 1, 3);
      array.set(new double[] {1, 0, 1});
      assertEquals("NDArray(" + dtype + ", [1, 3], cpu(0))", array.toString());
      assertArrayEquals(new int[] {1, 0, 1}, array.toIntArray());
      int size = 3 * dtype.bytes() + 5;
      for (ByteBuffer buffer :
          List.of(
              ByteBuffer.allocateDirect(size), ByteBuffer.allocate(size + 2).position(2).slice())) {
        array.copyTo(buffer.order(ByteOrder.nativeOrder()).position(5));
        assertValues(NDArray.of(dtype, buffer), 1, 0, 1);
        assertValues(NDArray.of(dtype, buffer.asReadOnlyBuffer().order(buffer.order())), 1, 0, 1);
        assertEquals(5, buffer.position());
      }
    }
  }

  @Test
  public void unsignedTypesKeepTheirBits() {
    NDArray pixels = NDArray.of(DType.UINT8, ByteBuffer.wrap(new byte[] {-1, 2}));
    assertValues(pixels, 255, 2);
    assertArrayEquals(new byte[] {-1, 2}, pixels.toByteArray());
    NDArray wide = NDArray.zeros(DType.UINT32, Device.cpu(), 1);
    wide.set(new int[] {-1});
    assertArrayEquals(new long[] {0xFFFF_FFFFL}, wide.toLongArray());
    assertValues(NDArray.of(DType.BOOL, ByteBuffer.wrap(new byte[] {7, 0})), 1, 0);
  }

  @Test
  public void wrongSizesAndOrdersAreRefused() {
    assertFails(
        SennitException.class, "has 6 elements, not 5", () -> NDArray.of(new float[5], 2, 3));
    assertThrows(SennitException.class, () -> NDArray.of(new float[4], -2, -2));
    NDArray array = NDArray.zeros(4);
    assertFails(SennitException.class, "not 3", () -> array.set(new float[3]));
    assertFails(SennitException.class, "not 5", () -> array.set(new long[5]));
    assertThrows(SennitException.class, () -> array.set(NDArray.zeros(5)));
    ByteBuffer buffer = ByteBuffer.allocate(16);
    assertFails(IllegalArgumentException.class, "nativeOrder", () -> array.copyTo(buffer));
    buffer.order(ByteOrder.nativeOrder());
    assertThrows(ReadOnlyBufferException.class, () -> array.copyTo(buffer.asReadOnlyBuffer()));
    assertFails(
        IllegalArgumentException.class, "whole number", () -> array.copyTo(buffer.limit(15)));
    assertFails(SennitException.class, "not 3", () -> array.copyTo(buffer.limit(12)));
    assertFails(IllegalStateException.class, "one element", array::item);
  }

  @Test
  public void emptyArraysAndSingleNumbers() {
    assertEquals(0, NDArray.of(new float[0], 0, 3).toDoubleArray().length);
    assertShape(NDArray.of(DType.UINT8, ByteBuffer.allocateDirect(0)).shape(), 0);
    NDArray number = Sennit.withNumpyShapes(() -> nd.npSum(floats(1, 2)));
    assertShape(number.copyTo(Device.cpu()).shape());
    assertEquals(3, number.item(), 0);
    assertShape(number.attachGrad().grad().shape());
  }

  @Test
  public void viewsShareMemoryAndCopiesDoNot() {
    NDArray whole = NDArray.of(new int[] {1, 2, 3, 4}, 2, 2);
    NDArray copy = whole.copyTo(Device.cpu());
    whole.row(1).set(new int[] {7, 8});
    whole.rows(0, 1).set(NDArray.of(new float[] {5, 6}, 1, 2));
    assertValues(whole, 5, 6, 7, 8);
    assertValues(copy, 1, 2, 3, 4);
    assertFails(SennitException.class, "no rows", () -> whole.row(2));
  }

  @Test
  public void sparseArraysAreReadAndWrittenAsDense() {
    NDArray sparse = nd.castStorage(NDArray.of(new float[] {0, 2, 0, 0}, 2, 2), "csr");
    assertValues(sparse, 0, 2, 0, 0);
    sparse.set(new float[] {1, 0, 0, 3});
    assertArrayEquals(new float[] {1, 0, 0, 3}, sparse.toFloatArray(), 0);
  }

  @Test
  public void absentDevicesAreRefused() {
    assertThrows(
        SennitException.class, () -> floats(1).copyTo(Device.gpu(Sennit.gpuCount())).waitToRead());
  }

  @Test
  public void filesAndNamesMayHaveAnyLetters() throws IOException {
    Path path = file("modèle 模型 😀+%20.params");
    String name = "вес😀";
    ArrayFiles.save(path, Map.of(name, floats(1, 2)));
    assertValues(ArrayFiles.load(path).get(name), 1, 2);
    assertValues(ArrayFiles.load(Files.readAllBytes(path)).get(name), 1, 2);
    assertFails(SennitException.class, "нет😀", () -> ArrayFiles.load(file("нет😀")));
    assertFails(
        IllegalArgumentException.class,
        "NUL",
        () -> ArrayFiles.save(path, Map.of("a\0b", floats(1))));
    assertFails(
        IllegalArgumentException.class, "surrogate", () -> Symbol.variable("😀".substring(1)));
  }

  @Test
  public void filesWithoutNames() {
    ArrayFiles.save(file("list"), List.of(floats(1), floats(2, 3)));
    assertValues(ArrayFiles.loadList(file("list")).get(1), 2, 3);
    assertFails(SennitException.class, "loadList", () -> ArrayFiles.load(file("list")));
    ArrayFiles.save(file("none"), Map.of());
    assertEquals(Map.of(), ArrayFiles.load(file("none")));
    assertThrows(SennitException.class, () -> ArrayFiles.load(new byte[0]));
  }
}
