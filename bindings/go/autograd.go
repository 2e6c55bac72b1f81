package mxnet

// #include "glue.h"
import "C"

import (
	"errors"
	"runtime"
	"unsafe"
)

// Record runs work in training mode, and records its calls for [NDArray.Backward]. Goroutines that
// work starts are not recorded.
func Record(work func() error) error { return WithModes(true, true, work) }

// WithModes runs work with recording, and the training mode of layers like Dropout, on or off.
func WithModes(isRecording, isTraining bool, work func() error) error {
	runtime.LockOSThread() // The modes belong to the system thread.
	defer runtime.UnlockOSThread()
	var wasRecording, wasTraining C.int
	C.MXAutogradSetIsRecording(cBool(isRecording), &wasRecording)
	C.MXAutogradSetIsTraining(cBool(isTraining), &wasTraining)
	defer func() {
		C.MXAutogradSetIsRecording(wasRecording, &wasRecording)
		C.MXAutogradSetIsTraining(wasTraining, &wasTraining)
	}()
	return work()
}

// AttachGrad makes the array a variable, whose gradient each backward pass writes.
func (a *NDArray) AttachGrad() error {
	return WithModes(false, false, func() error {
		gradient, err := NewCall("zeros_like", a).Array()
		if err != nil {
			return err
		}
		defer gradient.Close()
		var args arguments
		variables, gradients := handleList(&args, []*NDArray{a}), handleList(&args, []*NDArray{gradient})
		request := C.uint32_t(C.MX_GRAD_WRITE)
		return args.try(func() C.int {
			return C.MXAutogradMarkVariables(1, (*C.NDArrayHandle)(variables), &request, (*C.NDArrayHandle)(gradients))
		}, nil)
	})
}

// Grad returns the array to which a variable's gradients are written. The caller closes it.
func (a *NDArray) Grad() (*NDArray, error) {
	gradient, err := a.derive(func(h C.handle, out *unsafe.Pointer) C.int {
		return C.GoMXNDArrayGetGrad(h, out)
	})
	if gradient == nil && err == nil {
		return nil, errors.New("mxnet: the array has no gradient; AttachGrad gives it one")
	}
	return gradient, err
}

// Detach returns the same memory without its recorded history.
func (a *NDArray) Detach() (*NDArray, error) {
	return a.derive(func(h C.handle, out *unsafe.Pointer) C.int { return C.GoMXNDArrayDetach(h, out) })
}

// Backward writes the gradient of the array's sum to the variables that it was recorded from.
func (a *NDArray) Backward() error {
	var args arguments
	heads := handleList(&args, []*NDArray{a})
	return args.try(func() C.int {
		return C.MXAutogradBackward(1, (*C.NDArrayHandle)(heads), nil, 0)
	}, nil)
}

// Gradients returns those of the array's sum for the variables, in new arrays, and keeps the
// history. Within [Record] they are recorded too, and so can be differentiated again.
func (a *NDArray) Gradients(variable *NDArray, more ...*NDArray) (gradients []*NDArray, err error) {
	var args arguments
	var list *C.NDArrayHandle
	var stypes *C.int
	var isRecording C.bool
	count := 1 + len(more)
	heads := handleList(&args, []*NDArray{a})
	variables := handleList(&args, append([]*NDArray{variable}, more...))
	err = args.try(func() C.int {
		C.MXAutogradIsRecording(&isRecording)
		return C.MXAutogradBackwardEx(1, (*C.NDArrayHandle)(heads), nil, C.uint32_t(count),
			(*C.NDArrayHandle)(variables), 1, cBool(bool(isRecording)), 1, &list, &stypes)
	}, func() { gradients = convert(goHandles((*unsafe.Pointer)(list), count), newArray) })
	return gradients, err
}
