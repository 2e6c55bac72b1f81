package mxnet

// #include "glue.h"
import "C"

import (
	"fmt"
	"math"
	"os"
	"unsafe"
)

// Predictor runs an exported model on inputs of fixed shapes. Goroutines that share one take turns.
// To run side by side, each gets its own from [Predictor.Reshape].
type Predictor struct {
	exclusive
	inputNames []string
	numOutputs int
}

// Output is a result of a prediction, in row-major order.
type Output struct {
	Shape  []int
	Values []float32
}

// LoadPredictor reads a model's symbol file and .params file. Shapes has that of each input.
func LoadPredictor(symbolPath, paramsPath string, device Device, shapes map[string][]int) (*Predictor, error) {
	json, err := os.ReadFile(symbolPath)
	if err != nil {
		return nil, err
	}
	params, err := os.ReadFile(paramsPath)
	if err != nil {
		return nil, err
	}
	return NewPredictor(json, params, device, shapes)
}

// NewPredictor is [LoadPredictor] for the files' contents.
func NewPredictor(json, params []byte, device Device, shapes map[string][]int) (*Predictor, error) {
	if len(params) > math.MaxInt32 {
		return nil, fmt.Errorf("mxnet: a predictor takes under 2 GiB of weights, not %d bytes", len(params))
	}
	symbol, err := ParseSymbol(string(json))
	if err != nil {
		return nil, err
	}
	defer symbol.Close()
	outputs, err := symbol.Outputs()
	if err != nil {
		return nil, err
	}
	var args arguments
	text := args.text(string(json))
	keys, starts, sizes := shapeTable[C.uint32_t](&args, shapes)
	return makePredictor(&args, sortedKeys(shapes), len(outputs), func(out *unsafe.Pointer) C.int {
		return C.MXPredCreate(text, unsafe.Pointer(first(params)), C.int(len(params)), device.kind(),
			C.int(device.id), C.uint32_t(len(shapes)), (**C.char)(unsafe.Pointer(keys)), starts, sizes,
			(*C.PredictorHandle)(out))
	})
}

func makePredictor(
	args *arguments, inputNames []string, numOutputs int, call func(*unsafe.Pointer) C.int,
) (*Predictor, error) {
	var handle C.handle
	if err := args.try(func() C.int { return call(slot(&handle)) }, nil); err != nil {
		return nil, err
	}
	free := func(h C.handle) C.int { return C.GoMXPredFree(h) }
	return &Predictor{exclusive{resource: own(handle, free)}, inputNames, numOutputs}, nil
}

// Reshape returns another predictor, which shares the weights, for the same or other shapes.
func (p *Predictor) Reshape(shapes map[string][]int) (*Predictor, error) {
	if p == nil {
		return nil, ErrClosed
	}
	p.turn.Lock()
	defer p.turn.Unlock()
	var args arguments
	h := args.handle(p.resource)
	keys, starts, sizes := shapeTable[C.uint32_t](&args, shapes)
	return makePredictor(&args, p.inputNames, p.numOutputs, func(out *unsafe.Pointer) C.int {
		return C.GoMXPredReshape(h, C.uint32_t(len(shapes)), keys, starts, sizes, out)
	})
}

// Close frees the predictor, once a prediction that is running has ended.
func (p *Predictor) Close() error {
	if p == nil {
		return nil
	}
	p.turn.Lock()
	defer p.turn.Unlock()
	return p.resource.close()
}

// Predict takes the values of every input, in row-major order, and returns the model's outputs.
func (p *Predictor) Predict(inputs map[string][]float32) ([]Output, error) {
	if p == nil {
		return nil, ErrClosed
	}
	p.turn.Lock()
	defer p.turn.Unlock()
	for _, name := range p.inputNames {
		if _, isGiven := inputs[name]; !isGiven {
			return nil, fmt.Errorf("mxnet: Predict has no values for the input %q", name)
		}
	}
	if len(inputs) > len(p.inputNames) {
		return nil, fmt.Errorf("mxnet: the inputs are %q, not %q", p.inputNames, sortedKeys(inputs))
	}
	for name, values := range inputs {
		if err := p.setInput(name, values); err != nil {
			return nil, err
		}
	}
	if err := p.resource.try(func(h C.handle) C.int { return C.GoMXPredForward(h) }, nil); err != nil {
		return nil, err
	}
	outputs := make([]Output, p.numOutputs)
	for i := range outputs {
		if err := p.readOutput(C.uint32_t(i), &outputs[i]); err != nil {
			return nil, err
		}
	}
	return outputs, nil
}

func (p *Predictor) setInput(name string, values []float32) error {
	var args arguments
	h, key := args.handle(p.resource), args.text(name)
	size := *sizeList[C.uint32_t](&args, []int{len(values)})
	return args.try(func() C.int {
		return C.GoMXPredSetInput(h, key, (*C.float)(first(values)), size)
	}, nil)
}

func (p *Predictor) readOutput(index C.uint32_t, output *Output) error {
	var sizes *C.uint32_t
	var rank C.uint32_t
	return p.resource.try(func(h C.handle) C.int {
		if C.GoMXPredGetOutputShape(h, index, &sizes, &rank) != 0 {
			return -1
		}
		output.Shape = goShape(sizes, int(rank))
		output.Values = make([]float32, product(output.Shape))
		return C.GoMXPredGetOutput(h, index, (*C.float)(first(output.Values)), C.uint32_t(len(output.Values)))
	}, nil)
}
