package sennit;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** Loads libmxnet.so from the library path, and the native methods from the jar. */
final class NativeLibraries {
  private NativeLibraries() {}

  static void load() {
    try {
      System.loadLibrary("mxnet");
    } catch (UnsatisfiedLinkError error) {
      throw failure("java.library.path must name the folder with Sennit's libmxnet.so", error);
    }
    String platform = System.getProperty("os.name") + "-" + System.getProperty("os.arch");
    String name = "native/" + platform.toLowerCase(Locale.ROOT) + "/libsennit_jni.so";
    try (InputStream packed = NativeLibraries.class.getResourceAsStream(name)) {
      if (packed == null) {
        throw new UnsatisfiedLinkError("This jar of Sennit was not built for " + platform);
      }
      Path file = Files.createTempFile("libsennit_jni", ".so");
      try {
        try (OutputStream unpacked = Files.newOutputStream(file)) {
          packed.transferTo(unpacked);
        }
        System.load(file.toAbsolutePath().toString());
      } finally {
        Files.delete(file);
      }
    } catch (IOException error) {
      throw failure("Sennit cannot unpack its native methods in java.io.tmpdir", error);
    }
  }

  private static UnsatisfiedLinkError failure(String message, Throwable cause) {
    var error = new UnsatisfiedLinkError(message + ": " + cause.getMessage());
    error.initCause(cause);
    return error;
  }
}
