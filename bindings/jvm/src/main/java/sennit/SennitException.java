package sennit;

/**
 * An error with Sennit's message. Work is queued, so a kernel's error comes from the method that
 * waits for its result.
 */
public final class SennitException extends RuntimeException {
  private static final long serialVersionUID = 1;

  SennitException(String message) {
    super(message);
  }

  SennitException(String message, Throwable cause) {
    super(message, cause);
  }
}
