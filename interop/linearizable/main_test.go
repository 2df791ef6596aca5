package main

import (
	"testing"

	"github.com/anishathalye/porcupine"
)

func TestTheModelRefusesWhatAStaleServerWouldAnswer(t *testing.T) {
	earlier := []operation{
		{Verb: "create", Text: "a", Outcome: "done", Called: 1, Returned: 2},
		{Verb: "patch", Text: "b", Outcome: "done", Called: 3, Returned: 4},
	}
	for last, isLinearizable := range map[operation]bool{
		{Verb: "get", Text: "b", Outcome: "done"}:                       true,
		{Verb: "get", Text: "a", Outcome: "done"}:                       false,
		{Verb: "get", Outcome: "missing"}:                               false,
		{Verb: "create", Text: "c", Outcome: "done"}:                    false,
		{Verb: "update", Text: "c", Expected: "a", Outcome: "done"}:     false,
		{Verb: "update", Text: "c", Expected: "a", Outcome: "conflict"}: true,
		{Verb: "update", Text: "c", Expected: "b", Outcome: "conflict"}: false,
	} {
		last.Called, last.Returned = 5, 6
		if porcupine.CheckOperations(registers, toHistory(append(earlier, last))) != isLinearizable {
			t.Errorf("%+v: linearizable should be %v", last, isLinearizable)
		}
	}
}

func TestADeleteWithNoAnswerExplainsOneLaterDisappearance(t *testing.T) {
	made, gone := operation{Verb: "create", Text: "a", Outcome: "done"}, operation{Verb: "get", Outcome: "missing"}
	inDoubt, seen := operation{Verb: "delete", Outcome: "unknown"}, operation{Verb: "get", Text: "a", Outcome: "done"}
	for _, each := range []struct {
		operations     []operation
		isLinearizable bool
	}{
		{[]operation{inDoubt, made, seen}, true},
		{[]operation{inDoubt, made, seen, gone}, true},
		{[]operation{made, gone, inDoubt}, false},
		{[]operation{inDoubt, made, gone, seen}, false},
		{[]operation{inDoubt, made, gone, made, gone}, false},
	} {
		for index := range each.operations {
			each.operations[index].Called, each.operations[index].Returned = int64(2*index), int64(2*index+1)
		}
		if porcupine.CheckOperations(registers, toHistory(each.operations)) != each.isLinearizable {
			t.Errorf("%+v: linearizable should be %v", each.operations, each.isLinearizable)
		}
	}
}
