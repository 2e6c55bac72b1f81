//go:build ignore

// Runs an exported model on a file of raw float32 values, and writes its first output likewise.
//
// Usage: predict SYMBOL PARAMS INPUT OUTPUT SIZE...
package main

import (
	"bytes"
	"encoding/binary"
	"log"
	"os"
	"strconv"

	"sennit/mxnet"
)

func main() {
	if len(os.Args) < 6 {
		log.Fatal("usage: predict SYMBOL PARAMS INPUT OUTPUT SIZE...")
	}
	if err := predict(os.Args[1], os.Args[2], os.Args[3], os.Args[4], os.Args[5:]); err != nil {
		log.Fatal(err)
	}
}

func predict(symbol, params, input, output string, sizes []string) (err error) {
	shape := make([]int, len(sizes))
	for i, size := range sizes {
		if shape[i], err = strconv.Atoi(size); err != nil {
			return err
		}
	}
	predictor, err := mxnet.LoadPredictor(symbol, params, mxnet.CPU(), map[string][]int{"data": shape})
	if err != nil {
		return err
	}
	defer predictor.Close()

	raw, err := os.ReadFile(input)
	if err != nil {
		return err
	}
	values := make([]float32, len(raw)/4)
	if err := binary.Read(bytes.NewReader(raw), binary.LittleEndian, values); err != nil {
		return err
	}
	outputs, err := predictor.Predict(map[string][]float32{"data": values})
	if err != nil {
		return err
	}
	var result bytes.Buffer
	if err := binary.Write(&result, binary.LittleEndian, outputs[0].Values); err != nil {
		return err
	}
	return os.WriteFile(output, result.Bytes(), 0o666)
}
