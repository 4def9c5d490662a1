package main

import (
	"encoding/json"
	"fmt"
	"os"
)

// A table says how a Terraform provider appears as a Pulumi package. Its maps are keyed by Terraform's names.
type table struct {
	Package   string
	Version   string
	Binary    string // empty for a package that the sandbox lacks
	Schema    []byte // as describe encoded it
	Config    map[string]field
	Resources map[string]member
	Functions map[string]member
	Messages  messages
}

// The messages are the errors for what cannot be rehearsed. In each, {type} stands for the token.
type messages struct {
	Unknown     string // the table does not list the type
	Unsimulated string // the sandbox has no API for it
}

// A member is a resource or a function.
type member struct {
	Token             string
	Fields            map[string]field
	Unsimulated       bool
	UnsimulatedInputs []string
}

// A field is a property as the official SDK declares it.
type field struct {
	Name    string
	Single  *bool // set for lists: whether the SDK has the one element in place of the list
	Default any
	Fields  map[string]field
}

func readTable(path string) (table, error) {
	var t table
	content, err := os.ReadFile(path)
	if err != nil {
		return t, err
	}
	if err := json.Unmarshal(content, &t); err != nil {
		return t, fmt.Errorf("reading %s: %w", path, err)
	}
	return t, nil
}
