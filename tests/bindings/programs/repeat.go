//go:build ignore

// Repeats work as its input asks: see repeater.py.
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"sennit/mxnet"
	"sennit/mxnet/op"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func operate() {
	x := must(mxnet.FromSlice([]float32{1, 2, 3, 4}, 2, 2))
	defer x.Close()
	check(x.AttachGrad())
	check(mxnet.Record(func() error {
		y := must(op.Sum(op.Relu(op.ElemwiseMul(x, x))).Array())
		defer y.Close()
		return y.Backward()
	}))
	gradient := must(x.Grad())
	defer gradient.Close()
	if values := must(mxnet.ToSlice[float32](gradient)); values[3] != 8 {
		log.Fatal("a wrong gradient: ", values)
	}
	if _, err := op.Reshape(op.Relu(x)).Shape(3).Array(); err == nil {
		log.Fatal("a wrong shape was accepted")
	}
}

func main() {
	shape, size := []int{}, 1
	for _, text := range os.Args[3:] {
		shape = append(shape, must(strconv.Atoi(text)))
		size *= shape[len(shape)-1]
	}
	predictor := must(mxnet.LoadPredictor(os.Args[1], os.Args[2], mxnet.CPU(), map[string][]int{"data": shape}))
	pixels := make([]float32, size)
	for i := range pixels {
		pixels[i] = float32(i%17) / 17
	}
	work := map[string]func(){
		"predict": func() { must(predictor.Predict(map[string][]float32{"data": pixels})) },
		"operate": operate,
	}
	for {
		var name string
		var count int
		if _, err := fmt.Scanln(&name, &count); err != nil {
			return
		}
		start := time.Now()
		for i := 0; i < count; i++ {
			work[name]()
		}
		fmt.Println(time.Since(start).Seconds())
	}
}
