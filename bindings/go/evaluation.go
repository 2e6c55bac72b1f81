package mxnet

// #include "glue.h"
import "C"

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"unsafe"
)

// Array runs the call on arrays, and returns its only output.
func (c *Call) Array() (*NDArray, error) { return c.only(c.Arrays()) }

// Arrays runs the call on arrays, and returns all its outputs.
func (c *Call) Arrays() ([]*NDArray, error) {
	var e evaluation
	defer e.close()
	return c.invoke(&e, nil)
}

// Into runs the call on arrays, and writes its outputs to existing ones, which may be its inputs.
func (c *Call) Into(output *NDArray, more ...*NDArray) error {
	var e evaluation
	defer e.close()
	_, err := c.invoke(&e, append([]*NDArray{output}, more...))
	return err
}

// Symbol makes the call, on symbols, a node of a graph.
func (c *Call) Symbol() (*Symbol, error) {
	var e evaluation
	defer e.close()
	return c.compose(&e)
}

// evaluation holds the results of the calls within a call.
type evaluation struct{ results map[*Call]owner }

func (e *evaluation) close() {
	for _, result := range e.results {
		result.owned().close()
	}
}

func once[T owner](e *evaluation, c *Call, run func() (T, error)) (T, error) {
	if result, isKnown := e.results[c]; isKnown {
		return result.(T), nil
	}
	result, err := run()
	if err == nil {
		if e.results == nil {
			e.results = map[*Call]owner{}
		}
		e.results[c] = result
	}
	return result, err
}

var errMixed = errors.New("mxnet: Array needs arrays as its inputs, and Symbol needs symbols")

func (a *NDArray) array(*evaluation) (*NDArray, error) { return a, nil }
func (a *NDArray) symbol(*evaluation) (*Symbol, error) { return nil, errMixed }
func (s *Symbol) array(*evaluation) (*NDArray, error)  { return nil, errMixed }
func (s *Symbol) symbol(*evaluation) (*Symbol, error)  { return s, nil }

func (c *Call) array(e *evaluation) (*NDArray, error) {
	return once(e, c, func() (*NDArray, error) { return c.only(c.invoke(e, nil)) })
}

func (c *Call) symbol(e *evaluation) (*Symbol, error) {
	return once(e, c, func() (*Symbol, error) { return c.compose(e) })
}

func (c *Call) only(outputs []*NDArray, err error) (*NDArray, error) {
	if err != nil {
		return nil, err
	}
	if len(outputs) != 1 {
		closeAll(outputs)
		return nil, fmt.Errorf("mxnet: %s has %d outputs; Arrays gives them", c.operator, len(outputs))
	}
	return outputs[0], nil
}

func inputsOf[T any](c *Call, e *evaluation, as func(Operand, *evaluation) (T, error)) ([]T, error) {
	if c == nil {
		return nil, ErrClosed
	}
	inputs := make([]T, len(c.inputs))
	for i, input := range c.inputs {
		if input == nil {
			return nil, fmt.Errorf("mxnet: input %d of %s is nil", i, c.operator)
		}
		var err error
		if inputs[i], err = as(input, e); err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

func (c *Call) invoke(e *evaluation, targets []*NDArray) (outputs []*NDArray, err error) {
	inputs, err := inputsOf(c, e, Operand.array)
	if err != nil {
		return nil, err
	}
	if c.hasGap {
		if err := c.requireInputsTaken(); err != nil {
			return nil, err
		}
	}
	var args arguments
	var list *unsafe.Pointer
	operator, keys, values := c.prepare(&args)
	sources, given, count := handleList(&args, inputs), handleList(&args, targets), C.int(len(targets))
	err = args.try(func() C.int {
		return C.GoMXImperativeInvoke(operator, C.int(len(inputs)), sources, &count, &list, given,
			C.int(len(c.keys)), keys, values)
	}, func() {
		if targets == nil {
			outputs = convert(goHandles(list, int(count)), newArray)
		}
	})
	return outputs, err
}

// requireInputsTaken keeps an array from being taken for an absent one, as arrays go by position. A
// node takes its inputs by name, and refuses those that these settings have no use for.
func (c *Call) requireInputsTaken() error {
	standIn, err := Variable("input")
	if err != nil {
		return err
	}
	defer standIn.Close()
	trial := c.Named(c.operator)
	trial.inputs = convert(c.inputs, func(Operand) Operand { return standIn })
	node, err := trial.Symbol()
	node.Close()
	return err
}

var numUnnamedNodes atomic.Uint64

// nodeName is a new one unless it was given, as variables are told apart by their names.
func (c *Call) nodeName() string {
	if c.name != "" {
		return c.name
	}
	return fmt.Sprint(strings.ToLower(c.operator), "_", numUnnamedNodes.Add(1))
}

func (c *Call) compose(e *evaluation) (*Symbol, error) {
	inputs, err := inputsOf(c, e, Operand.symbol)
	if err != nil {
		return nil, err
	}
	var args arguments
	var inputNames *C.text
	name := args.text(c.nodeName())
	if len(c.inputNames) == len(inputs) {
		inputNames = args.textList(c.inputNames)
	} else if c.hasGap {
		args.fail(fmt.Errorf("mxnet: an input of %s is absent, so all need names", c.operator))
	}
	operator, keys, values := c.prepare(&args)
	sources := handleList(&args, inputs)
	var node *Symbol
	if err := args.try(func() C.int {
		var h C.handle
		if C.GoMXSymbolCreateAtomicSymbol(operator, C.uint32_t(len(c.keys)), keys, values, slot(&h)) != 0 {
			return -1
		}
		node = newSymbol(h)
		return C.GoMXSymbolCompose(h, name, C.uint32_t(len(inputs)), inputNames, sources)
	}, nil); err != nil {
		node.Close()
		return nil, err
	}
	return node, nil
}
