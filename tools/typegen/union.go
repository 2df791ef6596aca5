package main

import (
	"maps"
	"slices"
	"strings"
)

// span is a row as it is in some releases in a row. An empty since is the oldest, and an empty until has no end.
type span struct {
	text, since, until string
}

func (s span) String() string {
	text := s.text
	if s.since != "" {
		text += " since=" + s.since
	}
	if s.until != "" {
		text += " until=" + s.until
	}
	return text
}

// block is a struct: the forms of its first line, and those of its fields.
type block struct {
	heads, fields []span
}

// union holds every struct of every release, by its name.
type union map[string]*block

// add merges in the lines of the next release.
func (table union) add(release, lines string) {
	since := release
	if len(table) == 0 {
		since = ""
	}
	heads, fields := map[string][]string{}, map[string][]string{}
	var name string
	for line := range strings.Lines(lines) {
		line = strings.TrimSuffix(line, "\n")
		if strings.HasPrefix(line, " ") {
			fields[name] = append(fields[name], line)
			continue
		}
		name, _, _ = strings.Cut(line, " ")
		heads[name] = []string{line}
		if table[name] == nil {
			table[name] = &block{}
		}
	}
	for name, known := range table {
		fieldsSince := since
		if len(known.heads) == 0 {
			fieldsSince = "" // The struct's own line says when they came.
		}
		known.heads = merge(known.heads, heads[name], since)
		if heads[name] != nil {
			known.fields = merge(known.fields, fields[name], fieldsSince)
		}
	}
}

// merge ends the spans that a release lacks and begins those that it adds, and keeps each release's order.
func merge(spans []span, rows []string, release string) (merged []span) {
	for _, old := range spans {
		if old.until == "" {
			if at := slices.Index(rows, old.text); at < 0 {
				old.until = release
			} else {
				for _, added := range rows[:at] {
					merged = append(merged, span{added, release, ""})
				}
				rows = rows[at+1:]
			}
		}
		merged = append(merged, old)
	}
	for _, added := range rows {
		merged = append(merged, span{added, release, ""})
	}
	return merged
}

// lines begin each struct with the newest form of its first line. An older form follows as a row named "=".
func (table union) lines() (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		heads := table[name].heads
		lines = append(lines, heads[len(heads)-1].String())
		for _, older := range heads[:len(heads)-1] {
			lines = append(lines, " ="+strings.TrimPrefix(older.String(), name))
		}
		for _, field := range table[name].fields {
			lines = append(lines, field.String())
		}
	}
	return lines
}
