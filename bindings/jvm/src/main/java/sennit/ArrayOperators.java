package sennit;

import java.util.List;
import java.util.Map;

/** The type of {@link Sennit#nd}: each operator gives its one result, as a new array. */
public final class ArrayOperators extends Operators<NDArray, NDArray> {
  private static final Operators<NDArray, List<NDArray>> ALL =
      new Operators<>() {
        @Override
        public List<NDArray> call(String name, List<NDArray> inputs, Map<String, ?> settings) {
          return new Call(name, inputs, settings).onArrays(null);
        }
      };

  ArrayOperators() {}

  @Override
  public NDArray call(String name, List<NDArray> inputs, Map<String, ?> settings) {
    List<NDArray> results = ALL.call(name, inputs, settings);
    if (results.size() != 1) {
      results.forEach(NDArray::close);
      throw new IllegalArgumentException(
          name + " has " + results.size() + " results here, so it must be called through nd.all()");
    }
    return results.get(0);
  }

  /** The same operators, giving all their results: {@code nd.all().split(x, 2)}. */
  public Operators<NDArray, List<NDArray>> all() {
    return ALL;
  }

  /** The same operators, writing their results to these arrays: {@code nd.into(x).relu(x)}. */
  public Operators<NDArray, Void> into(NDArray... targets) {
    if (targets.length == 0) {
      throw new IllegalArgumentException("into() needs an array for each result");
    }
    Resource[] places = Native.resources(List.of(targets));
    return new Operators<>() {
      @Override
      public Void call(String name, List<NDArray> inputs, Map<String, ?> settings) {
        new Call(name, inputs, settings).onArrays(places);
        return null;
      }
    };
  }
}
