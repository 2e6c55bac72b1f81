/** What Sennit refused or could not do. Arguments of the wrong form cause a TypeError instead. */
export class SennitError extends Error {
  override readonly name = "SennitError";
}
