package mxnet

// #include "glue.h"
import "C"

import (
	"fmt"
	"strconv"
	"unsafe"
)

// Save writes arrays to a .params file. If it fails, an existing file stays whole.
func Save(path string, arrays map[string]*NDArray) error {
	var args arguments
	names := sortedKeys(arrays)
	handles := handleList(&args, convert(names, func(name string) *NDArray { return arrays[name] }))
	file, keys := args.text(path), args.textList(names)
	return args.try(func() C.int {
		return C.MXNDArraySave(file, C.uint32_t(len(names)), (*C.NDArrayHandle)(handles),
			(**C.char)(unsafe.Pointer(keys)))
	}, nil)
}

// Load reads a .params file. If its arrays have no names, they get "0", "1" and so on.
func Load(path string) (map[string]*NDArray, error) {
	return load(path, func(name string) string { return name })
}

func load(path string, rename func(string) string) (map[string]*NDArray, error) {
	var args arguments
	var count, numNames C.uint32_t
	var handles *C.NDArrayHandle
	var keys **C.char
	var arrays []*NDArray
	var names []string
	file := args.text(path)
	if err := args.try(
		func() C.int { return C.MXNDArrayLoad(file, &count, &handles, &numNames, &keys) },
		func() {
			arrays = convert(goHandles((*unsafe.Pointer)(handles), int(count)), newArray)
			names = goStrings((*C.text)(unsafe.Pointer(keys)), numNames)
		}); err != nil {
		return nil, err
	}
	named := make(map[string]*NDArray, len(arrays))
	for i, array := range arrays {
		name := strconv.Itoa(i)
		if len(names) > 0 {
			name = rename(names[i])
		}
		if named[name] != nil {
			closeAll(arrays)
			return nil, fmt.Errorf("mxnet: %s has two arrays named %q", path, name)
		}
		named[name] = array
	}
	return named, nil
}

func closeAll[T owner](owners []T) {
	for _, each := range owners {
		each.owned().close()
	}
}
