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
