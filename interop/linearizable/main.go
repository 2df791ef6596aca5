// Command linearizable checks a recorded history of operations on ConfigMaps with Porcupine.
//
//	linearizable HISTORY.json PICTURE.html
//
// It exits with status 1, and draws the history, if no order of the operations explains their outcomes.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/anishathalye/porcupine"
)

// An operation is one request. No text is written twice, and the empty one stands for no object.
// Only a delete's outcome may be "unknown".
type operation struct {
	Client                             int
	Key, Verb, Text, Expected, Outcome string
	Called, Returned                   int64
}

// apply gives the outcome that the operation has on an object with this text, and the text that it leaves.
func (op operation) apply(text string) (outcome, left string) {
	switch {
	case op.Verb == "create" && text == "":
		return "done", op.Text
	case text == "":
		return "missing", text
	case op.Verb == "create", op.Verb == "update" && op.Expected != text:
		return "conflict", text
	case op.Verb == "delete":
		return "done", ""
	case op.Verb == "get" && op.Text != text:
		return "another text", text
	default:
		return "done", op.Text
	}
}

// A delete that got no answer may take effect at any later time, or never. Trying each in every place would take
// exponential time, so they are counted, and one is spent only when nothing else explains an outcome.
type register struct {
	text           string
	deletesInDoubt int
}

func (r register) step(op operation) (bool, register) {
	if op.Outcome == "unknown" {
		return true, register{r.text, r.deletesInDoubt + 1}
	}
	if outcome, left := op.apply(r.text); outcome == op.Outcome {
		return true, register{left, r.deletesInDoubt}
	}
	outcome, left := op.apply("")
	return r.deletesInDoubt > 0 && outcome == op.Outcome, register{left, r.deletesInDoubt - 1}
}

var registers = porcupine.Model{
	Partition: func(history []porcupine.Operation) (parts [][]porcupine.Operation) {
		byKey := map[string][]porcupine.Operation{}
		for _, each := range history {
			key := each.Input.(operation).Key
			byKey[key] = append(byKey[key], each)
		}
		for _, part := range byKey {
			parts = append(parts, part)
		}
		return parts
	},
	Init:              func() any { return register{} },
	Step:              func(state, input, _ any) (bool, any) { return state.(register).step(input.(operation)) },
	DescribeOperation: func(input, _ any) string { return fmt.Sprintf("%+v", input) },
}

func toHistory(operations []operation) (history []porcupine.Operation) {
	for _, op := range operations {
		if op.Outcome == "unknown" {
			op.Returned = op.Called
		}
		history = append(history, porcupine.Operation{ClientId: op.Client, Input: op, Call: op.Called, Return: op.Returned})
	}
	return history
}

func run(file, picture string) error {
	var operations []operation
	text, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(text, &operations)
	}
	if err != nil {
		return err
	}
	switch result, details := porcupine.CheckOperationsVerbose(registers, toHistory(operations), 5*time.Minute); result {
	case porcupine.Ok:
		return nil
	case porcupine.Unknown:
		return fmt.Errorf("the search for an order of %d operations did not end in time", len(operations))
	default:
		if err := porcupine.VisualizePath(registers, details, picture); err != nil {
			return fmt.Errorf("the history is not linearizable, and cannot be drawn: %w", err)
		}
		return fmt.Errorf("the history is not linearizable; see %s", picture)
	}
}

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: linearizable HISTORY.json PICTURE.html")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
