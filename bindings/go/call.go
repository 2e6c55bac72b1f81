package mxnet

// #include "glue.h"
import "C"

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// Operand is an input of an operator: an [*NDArray], a [*Symbol], or another [*Call].
type Operand interface {
	array(*evaluation) (*NDArray, error)
	symbol(*evaluation) (*Symbol, error)
}

// Call is an operator with its inputs and settings, which has not run. The package op makes them.
// Its methods leave it unchanged, so it can be kept and run again.
//
// Calls among the inputs run first, each once however often it occurs, and their results are
// closed afterwards.
type Call struct {
	operator     string
	name         string
	inputs       []Operand
	inputNames   []string
	hasAbsent    bool
	hasGap       bool // Whether an input follows an absent one.
	keys, values []string
	err          error
}

// NewCall begins a call of any operator by its name, such as one of a loaded library.
func NewCall(operator string, inputs ...Operand) *Call {
	return &Call{operator: operator, inputs: append([]Operand(nil), inputs...)}
}

// with appends to a copy of the list.
func with[T any](list []T, value T) []T { return append(list[:len(list):len(list)], value) }

// Input adds the next input, under the name that the operator has for it. Nil is an absent one,
// which a symbol makes a variable if the operator needs it.
func (c *Call) Input(name string, input Operand) *Call {
	changed := *c
	if input == nil {
		changed.hasAbsent = true
	} else {
		changed.inputs, changed.inputNames = with(c.inputs, input), with(c.inputNames, name)
		changed.hasGap = c.hasAbsent
	}
	return &changed
}

// Set gives a setting a value: a number, a bool, a text, a [Device], a slice of those or a pointer
// to one. Nil is None, also in a slice: Set("end", []any{nil, 2}).
func (c *Call) Set(key string, value any) *Call {
	changed := *c
	text, err := settingText(reflect.ValueOf(value))
	if err != nil {
		changed.err = fmt.Errorf("mxnet: %s: %s: %w", c.operator, key, err)
	}
	for i, each := range c.keys {
		if each == key {
			changed.values = append([]string(nil), c.values...)
			changed.values[i] = text
			return &changed
		}
	}
	changed.keys, changed.values = with(c.keys, key), with(c.values, text)
	return &changed
}

// Named gives the node of a symbol its name, from which its variables get theirs. Arrays have no
// names, so the same call serves both.
func (c *Call) Named(name string) *Call {
	changed := *c
	changed.name = name
	return &changed
}

func settingText(value reflect.Value) (string, error) {
	switch kind := value.Kind(); {
	case kind == reflect.Invalid, kind == reflect.Slice && value.IsNil():
		return "None", nil
	case kind == reflect.Pointer, kind == reflect.Interface:
		return settingText(value.Elem())
	case kind == reflect.Slice:
		texts := make([]string, value.Len())
		for i := range texts {
			var err error
			if texts[i], err = settingText(value.Index(i)); err != nil {
				return "", err
			}
		}
		if len(texts) == 1 {
			return "(" + texts[0] + ",)", nil
		}
		return "(" + strings.Join(texts, ", ") + ")", nil
	case kind == reflect.Bool && value.Bool():
		return "True", nil
	case kind == reflect.Bool:
		return "False", nil
	case kind == reflect.String:
		return value.String(), nil
	case value.CanInt():
		return strconv.FormatInt(value.Int(), 10), nil
	case value.CanUint():
		return strconv.FormatUint(value.Uint(), 10), nil
	case value.CanFloat():
		text := strconv.FormatFloat(value.Float(), 'g', -1, value.Type().Bits())
		return strings.ToLower(strings.TrimPrefix(text, "+")), nil
	case value.Type() == reflect.TypeOf(Device{}):
		return fmt.Sprint(value), nil
	}
	return "", fmt.Errorf("a setting cannot be a %v", value.Type())
}

// prepare finds the operator, and converts the settings.
func (c *Call) prepare(args *arguments) (operator C.handle, keys, values *C.text) {
	var lookup arguments
	name := lookup.text(c.operator)
	args.fail(c.err)
	args.fail(lookup.try(func() C.int {
		return C.NNGetOpHandle(name, (*C.OpHandle)(slot(&operator)))
	}, nil))
	return operator, args.textList(c.keys), args.textList(c.values)
}
