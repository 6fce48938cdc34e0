package clitest

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func checkJSON(ts *testscript.TestScript, args []string) {
	for _, arg := range args {
		path, want, ok := strings.Cut(arg, "=")
		if !ok {
			ts.Fatalf("usage: json PATH=VALUE...")
		}
		if got := jsonValue(ts, path); got != want && want != "?" {
			ts.Fatalf("%s is %q, want %q", path, got, want)
		}
	}
}

func capture(ts *testscript.TestScript, args []string) {
	if len(args) > 1 {
		ts.Setenv(args[0], jsonValue(ts, args[1]))
	} else {
		ts.Setenv(args[0], strings.TrimSuffix(ts.ReadFile("stdout"), "\n"))
	}
}

func jsonValue(ts *testscript.TestScript, path string) string {
	decoder := json.NewDecoder(strings.NewReader(ts.ReadFile("stdout")))
	decoder.UseNumber()
	var v any
	ts.Check(decoder.Decode(&v))
	if decoder.More() {
		ts.Fatalf("more follows the JSON value")
	}
	text, err := lookUp(v, strings.Split(path, "."))
	ts.Check(err)
	return text
}

func lookUp(v any, path []string) (string, error) {
	if len(path) == 0 {
		return fmt.Sprint(v), nil
	}
	key, rest := path[0], path[1:]
	switch v := v.(type) {
	case map[string]any:
		if field, ok := v[key]; ok {
			return lookUp(field, rest)
		}
	case []any:
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(v) {
			return lookUp(v[i], rest)
		}
		if key == "len" {
			return strconv.Itoa(len(v)), nil
		}
		if key == "*" {
			each := make([]string, len(v))
			for i := range v {
				var err error
				if each[i], err = lookUp(v[i], rest); err != nil {
					return "", err
				}
			}
			return strings.Join(each, ","), nil
		}
	}
	return "", fmt.Errorf("no %q in %v", key, v)
}
