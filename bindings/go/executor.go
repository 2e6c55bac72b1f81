package mxnet

// #include "glue.h"
import "C"

import (
	"fmt"
	"sync"
	"unsafe"
)

// Executor is a symbol that is bound to arrays, and compiled as a whole.
type Executor struct{ exclusive }

// exclusive is a resource that serves one goroutine at a time.
type exclusive struct {
	turn     sync.Mutex
	resource *resource
}

func (e *exclusive) try(call func(C.handle) C.int, read func()) error {
	e.turn.Lock()
	defer e.turn.Unlock()
	return e.resource.try(call, read)
}

// Bind gives each argument and auxiliary state of the symbol its array, by name. Backward passes
// write the gradients of those arguments that gradients, which may be nil, has an array for.
func (s *Symbol) Bind(device Device, arrays, gradients map[string]*NDArray) (*Executor, error) {
	argumentNames, err := s.Arguments()
	if err != nil {
		return nil, err
	}
	stateNames, err := s.AuxiliaryStates()
	if err != nil {
		return nil, err
	}
	var args arguments
	h := args.handle(s.owned())
	args.requireAmong(argumentNames, gradients)
	args.requireAmong(append(stateNames, argumentNames...), arrays)
	bound := func(name string) C.handle {
		if arrays[name] == nil {
			args.fail(fmt.Errorf("mxnet: Bind has no array for %q", name))
		}
		return args.handle(arrays[name].owned())
	}
	inputs, states := convert(argumentNames, bound), convert(stateNames, bound)
	targets, requests := make([]C.handle, len(inputs)), make([]C.uint32_t, len(inputs))
	for i, name := range argumentNames {
		if gradient, isWanted := gradients[name]; isWanted {
			targets[i], requests[i] = args.handle(gradient.owned()), C.MX_GRAD_WRITE
		}
	}
	var handle C.handle
	if err := args.try(func() C.int {
		return C.GoMXExecutorBind(h, device.kind(), C.int(device.id), C.uint32_t(len(inputs)),
			slot(first(inputs)), slot(first(targets)), first(requests), C.uint32_t(len(states)),
			slot(first(states)), slot(&handle))
	}, nil); err != nil {
		return nil, err
	}
	free := func(h C.handle) C.int { return C.GoMXExecutorFree(h) }
	return &Executor{exclusive{resource: own(handle, free)}}, nil
}

func (a *arguments) requireAmong(names []string, arrays map[string]*NDArray) {
	isKnown := make(map[string]bool, len(names))
	for _, name := range names {
		isKnown[name] = true
	}
	for _, name := range sortedKeys(arrays) {
		if !isKnown[name] {
			a.fail(fmt.Errorf("mxnet: %q is not among the symbol's inputs %q", name, names))
		}
	}
}

func (e *Executor) guarded() *exclusive {
	if e == nil {
		return &exclusive{}
	}
	return &e.exclusive
}

// Close frees the executor, and leaves the bound arrays as they are.
func (e *Executor) Close() error { return e.guarded().resource.close() }

// Forward runs the graph on what the bound arrays hold now. The caller closes the outputs, whose
// memory the next pass overwrites.
func (e *Executor) Forward(isTraining bool) (outputs []*NDArray, err error) {
	var count C.uint32_t
	var list *unsafe.Pointer
	err = e.guarded().try(func(h C.handle) C.int {
		if C.GoMXExecutorForward(h, cBool(isTraining)) != 0 {
			return -1
		}
		return C.GoMXExecutorOutputs(h, &count, &list)
	}, func() { outputs = convert(goHandles(list, int(count)), newArray) })
	return outputs, err
}

// Backward differentiates the last forward pass, given the gradient of each output, or else ones.
func (e *Executor) Backward(outputGradients ...*NDArray) error {
	guarded := e.guarded()
	guarded.turn.Lock()
	defer guarded.turn.Unlock()
	var args arguments
	h, heads := args.handle(guarded.resource), handleList(&args, outputGradients)
	return args.try(func() C.int {
		return C.GoMXExecutorBackward(h, C.uint32_t(len(outputGradients)), heads)
	}, nil)
}
