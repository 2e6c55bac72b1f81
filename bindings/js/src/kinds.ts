/** The name of a value's built-in class. Unlike `instanceof`, it knows those of other frames. */
export function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}
