package sennit;

import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Files of arrays, such as .params, as Python's {@code mx.nd.save} writes them. */
public final class ArrayFiles {
  private ArrayFiles() {}

  /** Saves arrays with their names. If this fails, an existing file stays whole. */
  public static void save(Path file, Map<String, NDArray> arrays) {
    Map<String, NDArray> fixed = new LinkedHashMap<>(arrays);
    Native.saveArrays(
        Native.path(file), Native.resources(fixed.values()), Native.texts(fixed.keySet()));
  }

  /** Saves arrays without names. */
  public static void save(Path file, List<NDArray> arrays) {
    Native.saveArrays(Native.path(file), Native.resources(arrays), null);
  }

  /** The arrays by name, in the order of the file. */
  public static Map<String, NDArray> load(Path file) {
    return byName(Native.loadArrays(Native.path(file), true));
  }

  /** The same from the contents of a file, such as a resource in a jar. */
  public static Map<String, NDArray> load(byte[] contents) {
    return byName(Native.loadArrays(Objects.requireNonNull(contents, "contents"), false));
  }

  /** The arrays in the order of the file, whether they have names or not. */
  public static List<NDArray> loadList(Path file) {
    return NDArray.adopt(Native.loadArrays(Native.path(file), true).handles());
  }

  private static Map<String, NDArray> byName(Native.Loaded loaded) {
    List<NDArray> arrays = NDArray.adopt(loaded.handles());
    Map<String, NDArray> named = new LinkedHashMap<>();
    for (int i = 0; i < loaded.names().length; i++) {
      named.put(loaded.names()[i], arrays.get(i));
    }
    if (named.size() != arrays.size()) {
      arrays.forEach(NDArray::close);
      throw new SennitException("the arrays of this file have no distinct names: use loadList()");
    }
    return named;
  }
}
