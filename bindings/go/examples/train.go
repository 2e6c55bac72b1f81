//go:build ignore

// Trains a multilayer perceptron on Fashion-MNIST, and saves it for any of Sennit's languages.
//
// Usage: train FOLDER_OF_IDX_FILES PREFIX
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"sennit/mxnet"
	"sennit/mxnet/op"
)

const (
	numSamples = 60000
	batchSize  = 100
	numEpochs  = 2
)

// mlp serves arrays, for training, and symbols, for saving. A symbol makes the weights that are nil.
func mlp(data mxnet.Operand, weights map[string]mxnet.Operand) *mxnet.Call {
	dense := func(x mxnet.Operand, name string, units int) *mxnet.Call {
		return op.FullyConnected(x, weights[name+"_weight"], weights[name+"_bias"], units).Named(name)
	}
	return dense(op.Relu(dense(data, "hidden", 128)), "scores", 10)
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: train FOLDER_OF_IDX_FILES PREFIX")
	}
	images := readIdx(filepath.Join(os.Args[1], "train-images-idx3-ubyte"), 16, numSamples, 784)
	labels := readIdx(filepath.Join(os.Args[1], "train-labels-idx1-ubyte"), 8, numSamples)

	symbol := must(mlp(must(mxnet.Variable("data")), nil).Symbol())
	shapes := must(symbol.InferShapes(map[string][]int{"data": {batchSize, 784}})).Arguments
	weights, parameters := map[string]mxnet.Operand{}, map[string]*mxnet.NDArray{}
	var variables []*mxnet.NDArray
	check(mxnet.Seed(1))
	for _, name := range must(symbol.Arguments())[1:] {
		weight := must(op.RandomUniform().Low(-0.07).High(0.07).Shape(shapes[name]...).Array())
		check(weight.AttachGrad())
		weights[name], parameters[name], variables = weight, weight, append(variables, weight)
	}

	optimizer := mxnet.NewAdam(0.002)
	defer optimizer.Close()
	for epoch := 1; epoch <= numEpochs; epoch++ {
		var total float32
		for start := 0; start < numSamples; start += batchSize {
			batch := func(all *mxnet.NDArray) mxnet.Operand {
				return op.Cast(op.Slice(all, []int{start}, []int{start + batchSize}), mxnet.Float32)
			}
			check(mxnet.Record(func() error {
				scores := mlp(op.DivScalar(batch(images), 255), weights)
				loss, err := op.SoftmaxCrossEntropy(scores, batch(labels)).Array()
				if err != nil {
					return err
				}
				defer loss.Close()
				total += must(mxnet.ToSlice[float32](loss))[0]
				return loss.Backward()
			}))
			check(optimizer.Step(variables...))
		}
		fmt.Printf("epoch %d: loss %.3f\n", epoch, total/numSamples)
	}
	check(mxnet.SaveCheckpoint(os.Args[2], 0, symbol, parameters))
}

func readIdx(path string, headerSize int, shape ...int) *mxnet.NDArray {
	return must(mxnet.FromSlice(must(os.ReadFile(path))[headerSize:], shape...))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
