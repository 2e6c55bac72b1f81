package sennit;

import java.lang.reflect.Array;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.Consumer;

/** The settings of one call of an operator. Each class in {@link Options} derives from it. */
abstract class Settings {
  final Map<String, Object> chosen = new LinkedHashMap<>();

  /** From alternating names and values. */
  static Map<String, Object> of(Object... pairs) {
    Map<String, Object> settings = new LinkedHashMap<>();
    for (int i = 0; i < pairs.length; i += 2) {
      settings.put((String) pairs[i], pairs[i + 1]);
    }
    return settings;
  }

  /** The required ones, and those that the caller chooses. */
  static <S extends Settings> Map<String, Object> with(
      Map<String, Object> required, S options, Consumer<S> choose) {
    options.chosen.putAll(required);
    choose.accept(options);
    return options.chosen;
  }

  /** As Python would print it, which is what the library reads. */
  static String text(Object value) {
    if (value == null) {
      return "None";
    }
    if (value instanceof Boolean isTrue) {
      return isTrue ? "True" : "False";
    }
    StringJoiner tuple = new StringJoiner(", ", "(", ")");
    if (value instanceof Iterable<?> items) {
      items.forEach(item -> tuple.add(text(item)));
    } else if (value.getClass().isArray()) {
      for (int i = 0; i < Array.getLength(value); i++) {
        tuple.add(text(Array.get(value, i)));
      }
    } else {
      return value.toString();
    }
    return tuple.toString();
  }
}
