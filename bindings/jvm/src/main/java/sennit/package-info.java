/**
 * Sennit for Java: arrays, operators, gradients, symbols and trained models.
 *
 * <p>Operators are the methods of {@link sennit.Sennit#nd} and {@link sennit.Sennit#sym}. Every
 * {@link sennit.Resource} that a method returns is new and is the caller's to close, by hand or
 * through a {@link sennit.Scope}. What the library refuses is a {@link sennit.SennitException}, and
 * a null where none is allowed is a {@link NullPointerException}.
 */
package sennit;
