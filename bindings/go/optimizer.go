package mxnet

import (
	"math"
	"sync"
)

// Optimizer moves weights against their gradients, and keeps a state for each weight until Close.
// It knows a weight by its pointer, so give it the same one at each step.
type Optimizer interface {
	// Step updates variables in place, by the gradients of the last backward pass.
	Step(variables ...*NDArray) error
	// Update does so for one weight with a given gradient, such as an executor's.
	Update(weight, gradient *NDArray) error
	Close() error
}

// Hyperparameters are those that every optimizer has. They may be changed between steps.
type Hyperparameters struct {
	LearningRate float64
	WeightDecay  float64
	RescaleGrad  float64 // A factor for the gradients, such as one over the batch size. At first 1.
	ClipGradient float64 // A bound on their elements, unless it is negative, as it is at first.
}

// SGD is gradient descent, with optional momentum.
type SGD struct {
	Hyperparameters
	Momentum float64
	Nesterov bool
	updater
}

// NewSGD returns it without momentum.
func NewSGD(learningRate float64) *SGD {
	o := &SGD{Hyperparameters: defaultHyperparameters(learningRate)}
	o.numStates, o.rule = 1, func(int) *Call {
		name := "sgd_mom_update"
		if o.Nesterov {
			name = "nag_mom_update"
		}
		return o.call(name).Set("momentum", o.Momentum)
	}
	return o
}

// Adam is the method of Kingma and Ba.
type Adam struct {
	Hyperparameters
	Beta1, Beta2, Epsilon float64
	updater
}

// NewAdam returns it with the betas 0.9 and 0.999, and an epsilon of 1e-8.
func NewAdam(learningRate float64) *Adam {
	o := &Adam{Hyperparameters: defaultHyperparameters(learningRate), Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-8}
	o.numStates, o.rule = 2, func(step int) *Call {
		correction := math.Sqrt(1-math.Pow(o.Beta2, float64(step))) / (1 - math.Pow(o.Beta1, float64(step)))
		return o.call("adam_update").Set("lr", o.LearningRate*correction).
			Set("beta1", o.Beta1).Set("beta2", o.Beta2).Set("epsilon", o.Epsilon)
	}
	return o
}

// RMSProp divides gradients by the root of a running mean of their squares.
type RMSProp struct {
	Hyperparameters
	Decay, Epsilon float64
	updater
}

// NewRMSProp returns it with a decay of 0.9 and an epsilon of 1e-8.
func NewRMSProp(learningRate float64) *RMSProp {
	o := &RMSProp{Hyperparameters: defaultHyperparameters(learningRate), Decay: 0.9, Epsilon: 1e-8}
	o.numStates, o.rule = 1, func(int) *Call {
		return o.call("rmsprop_update").Set("gamma1", o.Decay).Set("epsilon", o.Epsilon)
	}
	return o
}

func defaultHyperparameters(learningRate float64) Hyperparameters {
	return Hyperparameters{LearningRate: learningRate, RescaleGrad: 1, ClipGradient: -1}
}

func (h *Hyperparameters) call(operator string) *Call {
	return NewCall(operator).Set("lr", h.LearningRate).Set("wd", h.WeightDecay).
		Set("rescale_grad", h.RescaleGrad).Set("clip_gradient", h.ClipGradient)
}

// updater is an Optimizer whose rule is an operator on a weight, its gradient and its states.
type updater struct {
	turn      sync.Mutex
	rule      func(step int) *Call // Nil once it is closed.
	numStates int
	histories map[*NDArray]*history
}

type history struct {
	steps  int
	states []*NDArray
}

func (u *updater) Step(variables ...*NDArray) error {
	for _, variable := range variables {
		gradient, err := variable.Grad()
		if err != nil {
			return err
		}
		err = u.Update(variable, gradient)
		gradient.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

func (u *updater) Update(weight, gradient *NDArray) error {
	u.turn.Lock()
	defer u.turn.Unlock()
	if u.rule == nil {
		return ErrClosed
	}
	return WithModes(false, false, func() error {
		past, err := u.historyOf(weight)
		if err != nil {
			return err
		}
		call := u.rule(past.steps + 1)
		call.inputs = []Operand{weight, gradient}
		for _, state := range past.states {
			call.inputs = append(call.inputs, state)
		}
		if err = call.Into(weight); err == nil {
			past.steps++
		}
		return err
	})
}

func (u *updater) historyOf(weight *NDArray) (*history, error) {
	if past := u.histories[weight]; past != nil {
		return past, nil
	}
	past := &history{}
	for len(past.states) < u.numStates {
		state, err := NewCall("zeros_like", weight).Array()
		if err != nil {
			return nil, err
		}
		past.states = append(past.states, state)
	}
	if u.histories == nil {
		u.histories = map[*NDArray]*history{}
	}
	u.histories[weight] = past
	return past, nil
}

func (u *updater) Close() error {
	u.turn.Lock()
	defer u.turn.Unlock()
	for _, past := range u.histories {
		closeAll(past.states)
	}
	u.rule, u.histories = nil, nil
	return nil
}
