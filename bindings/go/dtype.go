package mxnet

// DType is the type of an array's elements, by the name that operators such as op.Cast take.
type DType = string

// The types. Go has none for Float16 and BFloat16: cast such an array to read it.
const (
	Float32  DType = "float32"
	Float64  DType = "float64"
	Float16  DType = "float16"
	Uint8    DType = "uint8"
	Int32    DType = "int32"
	Int8     DType = "int8"
	Int64    DType = "int64"
	Bool     DType = "bool"
	Int16    DType = "int16"
	Uint16   DType = "uint16"
	Uint32   DType = "uint32"
	Uint64   DType = "uint64"
	BFloat16 DType = "bfloat16"
)

// In the order of the C API's numbers.
var dtypes = []DType{
	Float32, Float64, Float16, Uint8, Int32, Int8, Int64, Bool, Int16, Uint16, Uint32, Uint64,
	BFloat16,
}

// Element is a Go type that arrays can hold.
type Element interface {
	float32 | float64 | bool | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}
