package mxnet

import (
	"fmt"
	"strings"
)

// SaveCheckpoint writes PREFIX-symbol.json and PREFIX-0000.params, whose number is the epoch, for
// Python and every predictor. Parameters has the weights and auxiliary states by the symbol's names.
func SaveCheckpoint(prefix string, epoch int, symbol *Symbol, parameters map[string]*NDArray) error {
	symbolPath, paramsPath, err := checkpointPaths(prefix, epoch)
	if err != nil {
		return err
	}
	tags := map[string]string{}
	for tag, list := range map[string]func() ([]string, error){
		"arg:": symbol.Arguments, "aux:": symbol.AuxiliaryStates,
	} {
		names, err := list()
		if err != nil {
			return err
		}
		for _, name := range names {
			tags[name] = tag
		}
	}
	tagged := make(map[string]*NDArray, len(parameters))
	for name, array := range parameters {
		if tags[name] == "" {
			return fmt.Errorf("mxnet: the symbol has no input named %q", name)
		}
		tagged[tags[name]+name] = array
	}
	if err := Save(paramsPath, tagged); err != nil {
		return err
	}
	return symbol.Save(symbolPath)
}

// LoadCheckpoint reads those files. The arrays have the names that [Symbol.Bind] takes.
func LoadCheckpoint(prefix string, epoch int) (*Symbol, map[string]*NDArray, error) {
	symbolPath, paramsPath, err := checkpointPaths(prefix, epoch)
	if err != nil {
		return nil, nil, err
	}
	symbol, err := LoadSymbol(symbolPath)
	if err != nil {
		return nil, nil, err
	}
	parameters, err := load(paramsPath, untagged)
	if err != nil {
		symbol.Close()
		return nil, nil, err
	}
	return symbol, parameters, nil
}

func untagged(name string) string {
	if tag, rest, isCut := strings.Cut(name, ":"); isCut && (tag == "arg" || tag == "aux") {
		return rest
	}
	return name
}

func checkpointPaths(prefix string, epoch int) (symbol, params string, err error) {
	if epoch < 0 {
		return "", "", fmt.Errorf("mxnet: the epoch %d is negative", epoch)
	}
	return prefix + "-symbol.json", fmt.Sprintf("%s-%04d.params", prefix, epoch), nil
}
