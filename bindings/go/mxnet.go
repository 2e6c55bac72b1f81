// Package mxnet runs and trains neural networks with Sennit, through its C API.
//
// The operators are in the package op. Arrays, symbols, executors, predictors and optimizers hold
// memory that Go's collector cannot see, so close them; the collector frees only those that were
// forgotten. Closing twice does nothing, and any other use after Close returns [ErrClosed].
//
// Work is queued, so the error of a kernel comes from the call that reads its result. Any goroutine
// may call anything.
package mxnet

// #cgo pkg-config: mxnet
// #include "glue.h"
import "C"

import (
	"errors"
	"fmt"
	"runtime"
)

// Error is a failure that the library reports.
type Error struct{ Message string }

func (e *Error) Error() string { return e.Message }

// ErrClosed is the error of using what has been closed, or is nil.
var ErrClosed = errors.New("mxnet: use of a closed or nil value")

// Device is where an array lives and its work runs. The zero value is the CPU.
type Device struct {
	isGPU bool
	id    int32
}

// CPU returns the processor.
func CPU() Device { return Device{} }

// GPU returns the card of that number.
func GPU(id int32) Device { return Device{true, id} }

// String spells the device as operators take it, such as "gpu(0)".
func (d Device) String() string {
	if d.isGPU {
		return fmt.Sprintf("gpu(%d)", d.id)
	}
	return fmt.Sprintf("cpu(%d)", d.id)
}

func (d Device) kind() C.int {
	if d.isGPU {
		return C.MX_DEVICE_GPU
	}
	return C.MX_DEVICE_CPU
}

// NumGPUs returns how many cards can be used.
func NumGPUs() (int, error) {
	var count C.int
	err := try(func() C.int { return C.MXGetGPUCount(&count) }, nil)
	return int(count), err
}

// Seed restarts the random numbers of every device.
func Seed(seed int32) error {
	return try(func() C.int { return C.MXRandomSeed(C.int(seed)) }, nil)
}

// WaitAll waits for all queued work, and returns an error of that work that nobody has seen.
func WaitAll() error {
	return try(func() C.int { return C.MXNDArrayWaitAll() }, nil)
}

// WithNumpyShapes runs work with NumPy's shapes: in a setting, a size of 0 is empty and a shape
// without axes is one number. Elsewhere both mean "unknown".
func WithNumpyShapes(work func() error) error {
	runtime.LockOSThread() // The mode belongs to the system thread.
	defer runtime.UnlockOSThread()
	var previous C.int
	C.MXSetIsNumpyShape(1, &previous)
	defer func() { C.MXSetIsNumpyShape(previous, &previous) }()
	return work()
}
