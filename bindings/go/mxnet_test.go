package mxnet_test

import (
	"errors"
	"math"
	"path/filepath"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"sennit/mxnet"
	"sennit/mxnet/op"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func second[T any](_ T, err error) error { return err }

func array(values ...float32) *mxnet.NDArray { return must(mxnet.FromSlice(values)) }

func equal[T any](t *testing.T, found, wanted T) {
	t.Helper()
	if !reflect.DeepEqual(found, wanted) {
		t.Errorf("found %v, wanted %v", found, wanted)
	}
}

func holds(t *testing.T, a *mxnet.NDArray, wanted ...float32) {
	t.Helper()
	found := must(mxnet.ToSlice[float32](a))
	equal(t, len(found), len(wanted))
	for i := range found {
		if !(math.Abs(float64(found[i]-wanted[i])) < 1e-5) {
			t.Fatalf("found %v, wanted %v", found, wanted)
		}
	}
}

func fails(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("the error is %v, and should mention %q", err, cause)
	}
}

func roundTrip[T mxnet.Element](t *testing.T, dtype mxnet.DType, values ...T) {
	a := must(mxnet.FromSlice(values, 1, 2))
	equal(t, must(a.DType()), dtype)
	equal(t, must(a.Shape()), []int{1, 2})
	equal(t, must(mxnet.ToSlice[T](must(a.To(mxnet.CPU())))), values)
}

func TestEveryTypeComesBack(t *testing.T) {
	roundTrip[float32](t, mxnet.Float32, 0.1, -2)
	roundTrip[float64](t, mxnet.Float64, 0.1, 1e300)
	roundTrip(t, mxnet.Bool, true, false)
	roundTrip[int8](t, mxnet.Int8, -128, 127)
	roundTrip[int16](t, mxnet.Int16, -300, 300)
	roundTrip[int32](t, mxnet.Int32, math.MinInt32, 1)
	roundTrip[int64](t, mxnet.Int64, math.MaxInt64, -1)
	roundTrip[uint8](t, mxnet.Uint8, 255, 0)
	roundTrip[uint16](t, mxnet.Uint16, 65535, 0)
	roundTrip[uint32](t, mxnet.Uint32, math.MaxUint32, 0)
	roundTrip[uint64](t, mxnet.Uint64, math.MaxUint64, 0)
}

func TestBadArraysAreRefused(t *testing.T) {
	fails(t, second(mxnet.FromSlice([]float32{1, 2, 3}, 2, 2)), "3 values")
	fails(t, second(mxnet.FromSlice([]float32{1, 2}, -1, -2)), "-1")
	fails(t, second(mxnet.ToSlice[int32](array(1))), "holds float32")
	fails(t, mxnet.CopyFromSlice(array(1, 2), []float32{1}), "2")
	fails(t, second(array(1, 2).Rows(1, 5)), "5")
}

func TestSparseArraysAreReadAsDense(t *testing.T) {
	holds(t, must(op.CastStorage(must(mxnet.FromSlice([]float32{0, 1}, 1, 2)), "csr").Array()), 0, 1)
}

func TestRowsShareMemory(t *testing.T) {
	a := array(1, 2, 3)
	check(mxnet.CopyFromSlice(must(a.Rows(1, 3)), []float32{7, 8}))
	holds(t, a, 1, 7, 8)
	equal(t, a.String(), "NDArray(float32[3] on cpu(0))")
}

func TestSettings(t *testing.T) {
	x := must(mxnet.FromSlice([]float32{1, 2, 3, 4}, 2, 2))
	sum := op.Sum(x)
	holds(t, must(sum.Axis(1).Axis(0).Array()), 4, 6)
	holds(t, must(sum.Array()), 10)
	holds(t, must(op.Slice(x, []int{1, 0}, nil).Set("end", []any{nil, 1}).Array()), 3)
	holds(t, must(op.Clip(x, math.Inf(-1), 2).Array()), 1, 2, 2, 2)
	holds(t, must(op.Concat([]mxnet.Operand{x, op.Negative(x)}).Dim(0).Array()), 1, 2, 3, 4, -1, -2, -3, -4)
	holds(t, must(op.FullyConnected(x, x, nil, 2).NoBias(true).Array()), 5, 11, 11, 25)
	holds(t, must(op.Ones().Shape(2).Ctx(mxnet.CPU()).Array()), 1, 1)
	fails(t, second(sum.Set("axes", 1).Array()), "axes")
	fails(t, second(sum.Set("axis", struct{}{}).Array()), "cannot be")
	fails(t, second(op.Activation(x, "relu\x00").Array()), "zero byte")
	fails(t, second(mxnet.NewCall("no_such_operator").Array()), "no_such_operator")
}

func TestFractionsAreNotCutOff(t *testing.T) {
	whole := must(mxnet.FromSlice([]int32{1, 2}))
	equal(t, must(mxnet.ToSlice[int32](must(op.MulScalar(whole, 2).Array()))), []int32{2, 4})
	holds(t, must(op.Cast(op.MulScalar(whole, 0.5), mxnet.Float32).Array()), 0.5, 1)
	holds(t, must(op.Cast(op.DivScalar(whole, 2.0), mxnet.Float32).Array()), 0.5, 1)
	holds(t, must(op.Cast(op.EqualScalar(whole, 1.5), mxnet.Float32).Array()), 0, 0)
	holds(t, must(op.NpiMultiplyScalar(whole, 0.5).Array()), 0.5, 1)
}

func TestAnInputIsNeverTakenForAnother(t *testing.T) {
	x := must(mxnet.FromSlice([]float32{1}, 1, 1))
	fails(t, second(op.FullyConnected(x, nil, x, 1).NoBias(true).Array()), "bias")
	scores := must(mxnet.Zeros(mxnet.Float32, mxnet.CPU(), 2, 1, 2))
	loss := op.CTCLoss(scores, x, nil, array(1))
	holds(t, must(loss.UseLabelLengths(true).Array()), float32(-math.Log(0.75)))
	fails(t, second(loss.UseDataLengths(true).Array()), "label_lengths")
}

func TestEmptyArraysAndSingleNumbers(t *testing.T) {
	empty := must(must(mxnet.FromSlice([]float32{}, 0, 3)).To(mxnet.CPU()))
	equal(t, must(empty.Shape()), []int{0, 3})
	holds(t, empty)
	number := must(must(op.NpSum(array(1, 2)).Array()).To(mxnet.CPU()))
	equal(t, must(number.Shape()), []int{})
	holds(t, number, 3)
	fails(t, second(op.Ones().Shape(0).Array()), "unknown")
	check(mxnet.WithNumpyShapes(func() error { return second(op.Ones().Shape(0).Array()) }))
}

func TestOutputs(t *testing.T) {
	x := array(1, 2, 3, 4)
	halves := op.Split(x, 2).Axis(0)
	holds(t, must(halves.Arrays())[1], 3, 4)
	fails(t, second(halves.Array()), "2 outputs")
	check(op.Square(x).Into(x))
	holds(t, x, 1, 4, 9, 16)
	noise := op.RandomUniform().Shape(2)
	holds(t, must(op.ElemwiseSub(noise, noise).Array()), 0, 0)
}

func TestErrorsHaveTheLibrarysMessage(t *testing.T) {
	var failure *mxnet.Error
	if err := second(op.Dot(array(1, 2), array(1, 2, 3)).Array()); !errors.As(err, &failure) {
		t.Fatal(err)
	}
	fails(t, failure, "dot")
	fails(t, second(op.Relu(array(1)).Symbol()), "symbols")
}

func TestUseAfterClose(t *testing.T) {
	x, symbol, optimizer := array(1), must(mxnet.Variable("x")), mxnet.NewSGD(1)
	executor := must(symbol.Bind(mxnet.CPU(), map[string]*mxnet.NDArray{"x": x}, nil))
	predictor := doubler(t)
	for i := 0; i < 2; i++ {
		for _, each := range []interface{ Close() error }{x, symbol, optimizer, executor, predictor} {
			check(each.Close())
		}
	}
	for i, err := range []error{
		second(x.Shape()), second(op.Relu(x).Array()), x.Backward(), second(symbol.JSON()),
		second(op.Relu(symbol).Symbol()), optimizer.Update(array(1), array(1)),
		second(executor.Forward(false)), executor.Backward(),
		second(predictor.Predict(map[string][]float32{"data": {1, 2}})),
		second((*mxnet.NDArray)(nil).Shape()), second(new(mxnet.Symbol).JSON()),
		second((*mxnet.Executor)(nil).Forward(false)), second(op.Relu((*mxnet.NDArray)(nil)).Array()),
	} {
		if !errors.Is(err, mxnet.ErrClosed) {
			t.Errorf("use %d gave %v", i, err)
		}
	}
}

func TestSecondDerivative(t *testing.T) {
	x := array(1, 2)
	fails(t, second(x.Grad()), "AttachGrad")
	check(x.AttachGrad())
	check(mxnet.Record(func() error {
		slope := must(must(op.PowerScalar(x, 3).Array()).Gradients(x))[0]
		holds(t, slope, 3, 12)
		return slope.Backward()
	}))
	holds(t, must(x.Grad()), 6, 12)
	if must(op.Square(x).Array()).Backward() == nil {
		t.Error("recording went on after Record")
	}
}

func TestOptimizers(t *testing.T) {
	momentum, nesterov, scaled := mxnet.NewSGD(0.1), mxnet.NewSGD(0.1), mxnet.NewSGD(0.1)
	momentum.Momentum, nesterov.Momentum, nesterov.Nesterov = 0.5, 0.5, true
	scaled.RescaleGrad, scaled.ClipGradient, scaled.WeightDecay = 0.5, 0.75, 1
	for optimizer, wanted := range map[mxnet.Optimizer]float64{
		momentum:              1 - 0.2 - 0.3,
		nesterov:              1 - 0.3 - 0.35,
		scaled:                (1*0.9-0.075)*0.9 - 0.075,
		mxnet.NewAdam(0.1):    1 - 0.1 - 0.1,
		mxnet.NewRMSProp(0.1): 1 - 0.2/math.Sqrt(0.4) - 0.2/math.Sqrt(0.76),
	} {
		weight := array(1)
		check(optimizer.Update(weight, array(2)))
		check(optimizer.Update(weight, array(2)))
		holds(t, weight, float32(wanted))
	}
}

func TestSymbols(t *testing.T) {
	data := must(mxnet.Variable("data"))
	net := must(op.BatchNorm(op.FullyConnected(data, nil, nil, 3).Named("fc"), nil, nil, nil, nil).Named("bn").Symbol())
	net = must(mxnet.ParseSymbol(must(net.JSON())))
	equal(t, must(net.Arguments()), []string{"data", "fc_weight", "fc_bias", "bn_gamma", "bn_beta"})
	shapes := must(net.InferShapes(map[string][]int{"data": {2, 5}}))
	equal(t, shapes.Arguments["fc_weight"], []int{3, 5})
	equal(t, shapes.AuxiliaryStates["bn_moving_var"], []int{3})
	equal(t, shapes.Outputs, [][]int{{2, 3}})
	fails(t, second(net.InferShapes(nil)), "unknown")
	both := must(mxnet.Group(data, net))
	equal(t, must(must(both.Output(1)).Outputs()), []string{"bn_output"})
	fails(t, second(both.Output(-1)), "-1")
	unnamed := must(op.FullyConnected(op.FullyConnected(data, nil, nil, 3), nil, nil, 3).Symbol())
	equal(t, len(must(unnamed.InferShapes(map[string][]int{"data": {2, 5}})).Arguments), 5)
}

func TestExecutor(t *testing.T) {
	product := must(op.ElemwiseMul(must(mxnet.Variable("a")), must(mxnet.Variable("b"))).Symbol())
	arrays := map[string]*mxnet.NDArray{"a": array(1, 2), "b": array(3, 4)}
	gradient := array(0, 0)
	executor := must(product.Bind(mxnet.CPU(), arrays, map[string]*mxnet.NDArray{"a": gradient}))
	holds(t, must(executor.Forward(true))[0], 3, 8)
	check(executor.Backward(array(1, 10)))
	holds(t, gradient, 3, 40)
	fails(t, second(product.Bind(mxnet.CPU(), nil, nil)), `"a"`)
	fails(t, second(product.Bind(mxnet.CPU(), arrays, map[string]*mxnet.NDArray{"c": gradient})), `"c"`)
}

func TestATrainedNetworkComesBackFromItsCheckpoint(t *testing.T) {
	features := op.Convolution(must(mxnet.Variable("data")), nil, nil, []int{2, 3}, 4).Named("conv")
	hidden := op.Dropout(op.Relu(op.BatchNorm(features, nil, nil, nil, nil).Named("norm"))).P(0.2)
	net := must(op.FullyConnected(hidden, nil, nil, 2).Named("scores").Symbol())
	loss := must(op.SoftmaxCrossEntropy(net, must(mxnet.Variable("label"))).Symbol())
	input := map[string][]int{"data": {2, 3, 6, 8}}
	shapes := must(net.InferShapes(input))

	check(mxnet.Seed(1))
	arrays, gradients := map[string]*mxnet.NDArray{"label": array(0, 1)}, map[string]*mxnet.NDArray{}
	for _, name := range must(net.Arguments()) {
		arrays[name] = must(op.RandomNormal().Scale(0.1).Shape(shapes.Arguments[name]...).Array())
		gradients[name] = must(op.ZerosLike(arrays[name]).Array())
	}
	delete(gradients, "data")
	for name, shape := range shapes.AuxiliaryStates {
		arrays[name] = must(op.Ones().Shape(shape...).Array())
	}
	executor, optimizer := must(loss.Bind(mxnet.CPU(), arrays, gradients)), mxnet.NewAdam(0.01)
	for step := 0; step < 60; step++ {
		must(executor.Forward(true))
		check(executor.Backward())
		for name, gradient := range gradients {
			check(optimizer.Update(arrays[name], gradient))
		}
	}

	prefix, data := filepath.Join(t.TempDir(), "net"), arrays["data"]
	fails(t, mxnet.SaveCheckpoint(prefix, 7, net, arrays), `"label"`)
	delete(arrays, "label")
	delete(arrays, "data")
	check(mxnet.SaveCheckpoint(prefix, 7, net, arrays))
	equal(t, must(mxnet.Load(prefix + "-0007.params"))["aux:norm_moving_var"] != nil, true)
	predictor := must(mxnet.LoadPredictor(prefix+"-symbol.json", prefix+"-0007.params", mxnet.CPU(), input))
	scores := must(predictor.Predict(map[string][]float32{"data": must(mxnet.ToSlice[float32](data))}))[0].Values
	equal(t, scores[0] > scores[1]+1 && scores[3] > scores[2]+1, true)

	loaded, parameters, err := mxnet.LoadCheckpoint(prefix, 7)
	check(err)
	parameters["data"] = data
	holds(t, must(must(loaded.Bind(mxnet.CPU(), parameters, nil)).Forward(false))[0], scores...)
}

// doubler saves a model, and loads it as a predictor.
func doubler(t *testing.T) *mxnet.Predictor {
	symbol, params := filepath.Join(t.TempDir(), "é.json"), filepath.Join(t.TempDir(), "é.params")
	check(must(op.BroadcastMul(must(mxnet.Variable("data")), must(mxnet.Variable("ω"))).Symbol()).Save(symbol))
	check(mxnet.Save(params, map[string]*mxnet.NDArray{"arg:ω": array(2)}))
	holds(t, must(mxnet.Load(params))["arg:ω"], 2)
	return must(mxnet.LoadPredictor(symbol, params, mxnet.CPU(), map[string][]int{"data": {2}}))
}

func TestPredictor(t *testing.T) {
	predictor := doubler(t)
	longer := must(predictor.Reshape(map[string][]int{"data": {3}}))
	equal(t, must(longer.Predict(map[string][]float32{"data": {1, 2, 3}})),
		[]mxnet.Output{{Shape: []int{3}, Values: []float32{2, 4, 6}}})
	fails(t, second(predictor.Predict(nil)), `"data"`)
	fails(t, second(predictor.Predict(map[string][]float32{"data": {1}})), "2")
	fails(t, second(predictor.Predict(map[string][]float32{"data": {1, 2}, "ω": {5}})), `"ω"`)
	fails(t, second(mxnet.Load("absent.params")), "absent.params")
}

func TestGoroutines(t *testing.T) {
	predictor := doubler(t)
	var group sync.WaitGroup
	for i := 0; i < 8; i++ {
		group.Add(1)
		go func(n float32, name string) {
			defer group.Done()
			for round := 0; round < 100; round++ {
				x := array(n)
				check(x.AttachGrad())
				check(mxnet.Record(func() error {
					runtime.Gosched()
					return must(op.Square(x).Array()).Backward()
				}))
				equal(t, must(mxnet.ToSlice[float32](must(x.Grad()))), []float32{2 * n})
				equal(t, must(predictor.Predict(map[string][]float32{"data": {n, 0}}))[0].Values[0], 2*n)
				fails(t, second(mxnet.NewCall(name).Array()), name)
				if round%25 == 0 {
					runtime.GC()
				}
			}
		}(float32(i), "absent"+strconv.Itoa(i))
	}
	group.Wait()
}
