package mxnet

// #include "glue.h"
import "C"

import (
	"fmt"
	"unsafe"
)

// Symbol is the outputs of a graph. Closing it does no harm to symbols that were made from it.
type Symbol struct{ resource *resource }

func newSymbol(handle C.handle) *Symbol {
	return &Symbol{own(handle, func(h C.handle) C.int { return C.GoMXSymbolFree(h) })}
}

func (s *Symbol) owned() *resource {
	if s == nil {
		return nil
	}
	return s.resource
}

// Close frees the symbol.
func (s *Symbol) Close() error { return s.owned().close() }

func makeSymbol(args *arguments, call func(out *unsafe.Pointer) C.int) (*Symbol, error) {
	var handle C.handle
	if err := args.try(func() C.int { return call(slot(&handle)) }, nil); err != nil {
		return nil, err
	}
	return newSymbol(handle), nil
}

func symbolFromText(s string, call func(*C.char, *C.SymbolHandle) C.int) (*Symbol, error) {
	var args arguments
	text := args.text(s)
	return makeSymbol(&args, func(out *unsafe.Pointer) C.int { return call(text, (*C.SymbolHandle)(out)) })
}

// Variable returns an input of a graph.
func Variable(name string) (*Symbol, error) {
	return symbolFromText(name, func(text *C.char, out *C.SymbolHandle) C.int {
		return C.MXSymbolCreateVariable(text, out)
	})
}

// LoadSymbol reads a file of symbol JSON.
func LoadSymbol(path string) (*Symbol, error) {
	return symbolFromText(path, func(text *C.char, out *C.SymbolHandle) C.int {
		return C.MXSymbolCreateFromFile(text, out)
	})
}

// ParseSymbol reads symbol JSON.
func ParseSymbol(json string) (*Symbol, error) {
	return symbolFromText(json, func(text *C.char, out *C.SymbolHandle) C.int {
		return C.MXSymbolCreateFromJSON(text, out)
	})
}

// Group returns a symbol with the outputs of all these.
func Group(symbols ...*Symbol) (*Symbol, error) {
	var args arguments
	handles := (*C.SymbolHandle)(handleList(&args, symbols))
	return makeSymbol(&args, func(out *unsafe.Pointer) C.int {
		return C.MXSymbolCreateGroup(C.uint32_t(len(symbols)), handles, (*C.SymbolHandle)(out))
	})
}

// Output returns the output at that place in [Symbol.Outputs].
func (s *Symbol) Output(index int) (*Symbol, error) {
	var args arguments
	h, place := args.handle(s.owned()), *sizeList[C.uint32_t](&args, []int{index})
	return makeSymbol(&args, func(out *unsafe.Pointer) C.int { return C.GoMXSymbolGetOutput(h, place, out) })
}

// Internals returns a group of every output of every node.
func (s *Symbol) Internals() (*Symbol, error) {
	var args arguments
	h := args.handle(s.owned())
	return makeSymbol(&args, func(out *unsafe.Pointer) C.int { return C.GoMXSymbolGetInternals(h, out) })
}

// Save writes the symbol's JSON to a file.
func (s *Symbol) Save(path string) error {
	var args arguments
	h, file := args.handle(s.owned()), args.text(path)
	return args.try(func() C.int { return C.GoMXSymbolSaveToFile(h, file) }, nil)
}

// JSON returns what Save writes.
func (s *Symbol) JSON() (json string, err error) {
	var text C.text
	err = s.owned().try(
		func(h C.handle) C.int { return C.GoMXSymbolSaveToJSON(h, &text) },
		func() { json = C.GoString(text) })
	return json, err
}

func (s *Symbol) names(call func(C.handle, *C.uint32_t, **C.text) C.int) (names []string, err error) {
	var count C.uint32_t
	var list *C.text
	err = s.owned().try(
		func(h C.handle) C.int { return call(h, &count, &list) },
		func() { names = goStrings(list, count) })
	return names, err
}

// Arguments returns the names of the data, labels and weights.
func (s *Symbol) Arguments() ([]string, error) {
	return s.names(func(h C.handle, count *C.uint32_t, list **C.text) C.int {
		return C.GoMXSymbolListArguments(h, count, list)
	})
}

// AuxiliaryStates returns the names of the inputs that operators update, such as running means.
func (s *Symbol) AuxiliaryStates() ([]string, error) {
	return s.names(func(h C.handle, count *C.uint32_t, list **C.text) C.int {
		return C.GoMXSymbolListAuxiliaryStates(h, count, list)
	})
}

// Outputs returns the names of the outputs.
func (s *Symbol) Outputs() ([]string, error) {
	return s.names(func(h C.handle, count *C.uint32_t, list **C.text) C.int {
		return C.GoMXSymbolListOutputs(h, count, list)
	})
}

// Shapes is what [Symbol.InferShapes] finds.
type Shapes struct {
	Arguments, AuxiliaryStates map[string][]int
	Outputs                    [][]int
}

// InferShapes finds all shapes from those of some arguments, and fails if they do not suffice.
func (s *Symbol) InferShapes(known map[string][]int) (Shapes, error) {
	argumentNames, err := s.Arguments()
	if err != nil {
		return Shapes{}, err
	}
	stateNames, err := s.AuxiliaryStates()
	if err != nil {
		return Shapes{}, err
	}
	var args arguments
	var lists [3]C.shape_list
	var isComplete C.int
	var shapes Shapes
	h := args.handle(s.owned())
	keys, starts, sizes := shapeTable[C.int64_t](&args, known)
	err = args.try(func() C.int {
		return C.GoMXSymbolInferShapeEx64(h, C.uint32_t(len(known)), keys, starts, sizes, &lists[0], &isComplete)
	}, func() {
		shapes = Shapes{byName(argumentNames, lists[0]), byName(stateNames, lists[2]), goShapes(lists[1])}
	})
	if err == nil && isComplete == 0 {
		return Shapes{}, fmt.Errorf("mxnet: the shapes %v leave others of %v unknown", known, argumentNames)
	}
	return shapes, err
}

func goShapes(list C.shape_list) [][]int {
	shapes, ranks := make([][]int, list.count), unsafe.Slice(list.ranks, list.count)
	for i, sizes := range unsafe.Slice(list.sizes, list.count) {
		shapes[i] = goShape(sizes, int(ranks[i]))
	}
	return shapes
}

func byName(names []string, list C.shape_list) map[string][]int {
	named := map[string][]int{}
	for i, shape := range goShapes(list) {
		named[names[i]] = shape
	}
	return named
}
