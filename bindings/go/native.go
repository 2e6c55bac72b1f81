package mxnet

// #include "glue.h"
import "C"

import (
	"fmt"
	"runtime"
	"sort"
	"strings"
	"sync/atomic"
	"unsafe"
)

// try makes a call, and if that succeeds runs read, which may be nil. The last error, and the lists
// that a call gives out, belong to the system thread, so the goroutine stays on it meanwhile.
func try(call func() C.int, read func()) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if call() != 0 {
		return &Error{C.GoString(C.MXGetLastError())}
	}
	if read != nil {
		read()
	}
	return nil
}

// resource owns a handle. Nil stands for a closed one.
type resource struct {
	handle atomic.Uintptr
	free   func(C.handle) C.int
}

func own(handle C.handle, free func(C.handle) C.int) *resource {
	r := &resource{free: free}
	r.handle.Store(uintptr(handle))
	runtime.SetFinalizer(r, (*resource).close)
	return r
}

func (r *resource) get() C.handle {
	if r == nil {
		return 0
	}
	return C.handle(r.handle.Load())
}

func (r *resource) close() error {
	if r == nil {
		return nil
	}
	handle := C.handle(r.handle.Swap(0))
	if handle == 0 {
		return nil
	}
	runtime.SetFinalizer(r, nil)
	return try(func() C.int { return r.free(handle) }, nil)
}

// try is the function of that name for a call that takes this handle.
func (r *resource) try(call func(C.handle) C.int, read func()) error {
	handle := r.get()
	if handle == 0 {
		return ErrClosed
	}
	defer runtime.KeepAlive(r)
	return try(func() C.int { return call(handle) }, read)
}

// arguments converts those of one call, and keeps them alive until it is made.
type arguments struct {
	texts     []*C.char
	resources []*resource
	err       error
}

func (a *arguments) fail(err error) {
	if a.err == nil {
		a.err = err
	}
}

func (a *arguments) text(s string) *C.char {
	if strings.ContainsRune(s, 0) {
		a.fail(fmt.Errorf("mxnet: a text has a zero byte: %.40q", s))
	}
	a.texts = append(a.texts, C.CString(s))
	return a.texts[len(a.texts)-1]
}

func (a *arguments) textList(list []string) *C.text {
	return first(convert(list, func(s string) C.text { return a.text(s) }))
}

func (a *arguments) handle(r *resource) C.handle {
	handle := r.get()
	if handle == 0 {
		a.fail(ErrClosed)
	}
	a.resources = append(a.resources, r)
	return handle
}

type owner interface{ owned() *resource }

func handleList[T owner](a *arguments, owners []T) *unsafe.Pointer {
	return slot(first(convert(owners, func(each T) C.handle { return a.handle(each.owned()) })))
}

// try is the function of that name, unless an argument was bad. It ends the arguments' life.
func (a *arguments) try(call func() C.int, read func()) error {
	defer func() {
		for _, text := range a.texts {
			C.free(unsafe.Pointer(text))
		}
		runtime.KeepAlive(a.resources)
	}()
	if a.err != nil {
		return a.err
	}
	return try(call, read)
}

type cSize interface{ ~uint32 | ~int64 }

// sizeList converts sizes to the integers that a call takes, which must hold them.
func sizeList[T cSize](a *arguments, sizes []int) *T {
	return first(convert(sizes, func(size int) T {
		if size < 0 || int(T(size)) != size {
			a.fail(fmt.Errorf("mxnet: the size %d is out of range", size))
		}
		return T(size)
	}))
}

// shapeTable lays out named shapes as the C API takes them.
func shapeTable[T cSize](
	a *arguments, shapes map[string][]int,
) (keys *C.text, starts, sizes *T) {
	names, ends, all := sortedKeys(shapes), []int{0}, []int{}
	for _, name := range names {
		all = append(all, shapes[name]...)
		ends = append(ends, len(all))
	}
	return a.textList(names), sizeList[T](a, ends), sizeList[T](a, all)
}

// slot is the place of a handle, or of the first of several, as C sees it.
func slot(handle *C.handle) *unsafe.Pointer { return (*unsafe.Pointer)(unsafe.Pointer(handle)) }

func goHandles(list *unsafe.Pointer, count int) []C.handle {
	return unsafe.Slice((*C.handle)(unsafe.Pointer(list)), count)
}

func goStrings(list *C.text, count C.uint32_t) []string {
	return convert(unsafe.Slice(list, count), func(s C.text) string { return C.GoString(s) })
}

func goShape[T cSize](sizes *T, rank int) []int {
	if rank < 0 {
		return nil
	}
	return convert(unsafe.Slice(sizes, rank), func(size T) int { return int(size) })
}

func cBool(value bool) C.int {
	if value {
		return 1
	}
	return 0
}

func first[T any](list []T) *T {
	if len(list) == 0 {
		return nil
	}
	return &list[0]
}

func convert[From, To any](list []From, each func(From) To) []To {
	converted := make([]To, len(list))
	for i, value := range list {
		converted[i] = each(value)
	}
	return converted
}

func sortedKeys[T any](table map[string]T) []string {
	keys := make([]string, 0, len(table))
	for key := range table {
		keys = append(keys, key)
	}
	sort.Strings(keys)
	return keys
}

func product(shape []int) int {
	size := 1
	for _, each := range shape {
		size *= each
	}
	return size
}
