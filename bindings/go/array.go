package mxnet

// #include "glue.h"
import "C"

import (
	"fmt"
	"reflect"
	"unsafe"
)

// NDArray is an array on a device, in row-major order.
type NDArray struct{ resource *resource }

func newArray(handle C.handle) *NDArray {
	return &NDArray{own(handle, func(h C.handle) C.int { return C.GoMXNDArrayFree(h) })}
}

func (a *NDArray) owned() *resource {
	if a == nil {
		return nil
	}
	return a.resource
}

// Close frees the array, once no queued work or recorded call needs it.
func (a *NDArray) Close() error { return a.owned().close() }

func dtypeOf[T Element]() DType { return reflect.TypeOf(*new(T)).Name() }

// FromSlice copies values into a new array on the CPU. Without a shape it is a vector.
func FromSlice[T Element](values []T, shape ...int) (*NDArray, error) {
	if len(shape) == 0 {
		shape = []int{len(values)}
	}
	if product(shape) != len(values) {
		return nil, fmt.Errorf("mxnet: %d values do not have the shape %v", len(values), shape)
	}
	dtype := 0
	for dtypes[dtype] != dtypeOf[T]() {
		dtype++
	}
	var args arguments
	var handle C.handle
	sizes := sizeList[C.int64_t](&args, shape)
	if err := args.try(func() C.int {
		rank := C.int(len(shape))
		return C.MXNDArrayCreateEx64(sizes, rank, C.MX_DEVICE_CPU, 0, 0, C.int(dtype),
			(*C.NDArrayHandle)(slot(&handle)))
	}, nil); err != nil {
		return nil, err
	}
	array := newArray(handle)
	if err := CopyFromSlice(array, values); err != nil {
		array.Close()
		return nil, err
	}
	return array, nil
}

// Zeros returns a new array of zeros. A size may be 0, and without any it is a single number.
func Zeros(dtype DType, device Device, shape ...int) (zeros *NDArray, err error) {
	call := NewCall("_zeros").Set("shape", append([]int{}, shape...)).Set("dtype", dtype).Set("ctx", device)
	err = WithNumpyShapes(func() error {
		zeros, err = call.Array()
		return err
	})
	return zeros, err
}

// CopyFromSlice replaces all values of an array, whose type must be T.
func CopyFromSlice[T Element](a *NDArray, values []T) error {
	if err := a.requireType(dtypeOf[T]()); err != nil {
		return err
	}
	return a.owned().try(func(h C.handle) C.int {
		return C.GoMXNDArraySyncCopyFromCPU(h, unsafe.Pointer(first(values)), C.size_t(len(values)))
	}, nil)
}

// ToSlice waits for an array, whose type must be T, and returns a copy of its values.
func ToSlice[T Element](a *NDArray) ([]T, error) {
	if err := a.requireType(dtypeOf[T]()); err != nil {
		return nil, err
	}
	shape, err := a.Shape()
	if err != nil {
		return nil, err
	}
	var storage C.int
	if err := a.owned().try(func(h C.handle) C.int {
		return C.GoMXNDArrayGetStorageType(h, &storage)
	}, nil); err != nil {
		return nil, err
	}
	if storage != C.MX_STORAGE_DENSE {
		if a, err = a.To(CPU()); err != nil {
			return nil, err
		}
		defer a.Close()
	}
	values := make([]T, product(shape))
	if err := a.owned().try(func(h C.handle) C.int {
		return C.GoMXNDArraySyncCopyToCPU(h, unsafe.Pointer(first(values)), C.size_t(len(values)))
	}, nil); err != nil {
		return nil, err
	}
	return values, nil
}

func (a *NDArray) requireType(wanted DType) error {
	dtype, err := a.DType()
	if err == nil && dtype != wanted {
		return fmt.Errorf("mxnet: the array holds %s, not %s; op.Cast converts it", dtype, wanted)
	}
	return err
}

// Shape returns the size of each axis.
func (a *NDArray) Shape() (shape []int, err error) {
	var rank C.int
	var sizes *C.int64_t
	err = a.owned().try(
		func(h C.handle) C.int { return C.GoMXNDArrayGetShapeEx64(h, &rank, &sizes) },
		func() { shape = goShape(sizes, int(rank)) })
	return shape, err
}

// DType returns the type of the elements.
func (a *NDArray) DType() (DType, error) {
	var number C.int
	err := a.owned().try(func(h C.handle) C.int { return C.GoMXNDArrayGetDType(h, &number) }, nil)
	if err != nil {
		return "", err
	}
	if number < 0 || int(number) >= len(dtypes) {
		return "", fmt.Errorf("mxnet: the array has no known type (%d)", number)
	}
	return dtypes[number], nil
}

// Device returns where the array lives.
func (a *NDArray) Device() (Device, error) {
	var kind, id C.int
	err := a.owned().try(func(h C.handle) C.int { return C.GoMXNDArrayGetContext(h, &kind, &id) }, nil)
	return Device{kind == C.MX_DEVICE_GPU, int32(id)}, err
}

// To returns a dense copy of the array on a device.
func (a *NDArray) To(device Device) (*NDArray, error) {
	shape, err := a.Shape()
	if err != nil {
		return nil, err
	}
	dtype, err := a.DType()
	if err != nil {
		return nil, err
	}
	copied, err := Zeros(dtype, device, shape...)
	if err != nil {
		return nil, err
	}
	if err := NewCall("_copyto", a).Into(copied); err != nil {
		copied.Close()
		return nil, err
	}
	return copied, nil
}

// Rows returns a view of the rows from begin up to end, which shares the array's memory.
func (a *NDArray) Rows(begin, end int) (*NDArray, error) {
	return a.derive(func(h C.handle, out *unsafe.Pointer) C.int {
		return C.GoMXNDArraySlice64(h, C.int64_t(begin), C.int64_t(end), out)
	})
}

// Wait waits for the work that writes the array, and returns its error.
func (a *NDArray) Wait() error {
	return a.owned().try(func(h C.handle) C.int { return C.GoMXNDArrayWaitToRead(h) }, nil)
}

// String describes the array, without its values.
func (a *NDArray) String() string {
	shape, err := a.Shape()
	if err != nil {
		return "NDArray(closed)"
	}
	dtype, _ := a.DType()
	device, _ := a.Device()
	return fmt.Sprintf("NDArray(%s%v on %v)", dtype, shape, device)
}

// derive returns the array that a call gives out, or nil if it gives none.
func (a *NDArray) derive(call func(C.handle, *unsafe.Pointer) C.int) (*NDArray, error) {
	var handle C.handle
	err := a.owned().try(func(h C.handle) C.int { return call(h, slot(&handle)) }, nil)
	if err != nil || handle == 0 {
		return nil, err
	}
	return newArray(handle), nil
}
