package op

// Number is the type of the number in [MulScalar] and its like. With an integer, an array of
// integers stays one, and is divided as Go's are. With a float it becomes an array of floats.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 |
		~float32 | ~float64
}

func isInteger[T Number]() bool { return T(1)/2 == 0 }
