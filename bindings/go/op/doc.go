// Package op has a function for each of Sennit's operators.
//
// A function takes the inputs, of which nil ones are absent, and then the required settings. It
// returns an [mxnet.Call] that has a method for each optional setting. Calls nest, and nothing runs
// until one is asked for its Array or its Symbol:
//
//	y, err := op.Relu(op.Convolution(x, w, b, []int{3, 3}, 32).Pad(1, 1)).Array()
package op
