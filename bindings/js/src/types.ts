/** The contents of a file. */
export type Bytes = ArrayBufferLike | ArrayBufferView;

/** Values in row-major order, with the sizes of their axes. */
export interface Tensor {
  data: Float32Array;
  shape: number[];
}

/** The values of one input, flat and in row-major order. A shape is checked if it is given. */
export type Input = ArrayLike<number> | { data: ArrayLike<number>; shape: readonly number[] };

/** The shapes of a model's inputs, by their names. */
export type Shapes = Readonly<Record<string, readonly number[]>>;

export interface PredictorOptions {
  /** Every input that is not among the parameters, except for labels. */
  inputs: Shapes;
  /**
   * What is wanted in the place of the model's own outputs: the names of nodes, such as "dense0",
   * or of single outputs, such as "split0_output1".
   */
  outputs?: readonly string[] | undefined;
}
