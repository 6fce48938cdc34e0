package settings

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/strategy"
)

const (
	mine    = "[sandbox.custom_strategies.mine]\n"
	example = mine + "module = \"Lib/Mine.py\" # é\nclass = \"Mine\"\n\n[resource_types.scratch]\ninherits = \"FS-Directory\"\nsandbox_strategy = \"MINE\"\n"
)

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if !errors.Is(err, api.ErrFailed) {
		t.Errorf("got %v; want a failure with %q", err, parts)
		return
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q lacks %q", err, part)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	wide := func(order binary.AppendByteOrder) string {
		var b []byte
		for _, unit := range utf16.Encode([]rune("\ufeff" + strings.ReplaceAll(example, "\n", "\r\n"))) {
			b = order.AppendUint16(b, unit)
		}
		return string(b)
	}
	for name, text := range map[string]string{
		"plain": example, "BOM": "\ufeff" + example, "CRLF": strings.ReplaceAll(example, "\n", "\r\n"),
		"CR": strings.ReplaceAll(example, "\n", "\r"), "UTF-16LE": wide(binary.LittleEndian), "UTF-16BE": wide(binary.BigEndian),
		"inline": "sandbox.custom_strategies = {mine = {module = 'Lib/Mine.py:Mine'}}\nresource_types.Scratch.sandbox_strategy = ' mine '",
	} {
		dir := t.TempDir()
		disktest.Must(t, os.WriteFile(dir+"/c.toml", []byte(text), 0o600))
		u, err := LoadUser(dir + "/c.toml")
		if want := (Custom{Module: dir + "/Lib/Mine.py", Class: "Mine", Dir: dir}); err != nil || u.Custom["mine"] != want {
			t.Errorf("%s: got %+v, %v", name, u.Custom, err)
		}
		if got, kind, err := u.Resolve("scratch"); got != "mine" || kind != Directory {
			t.Errorf("%s: resolved to %q, %q, %v", name, got, kind, err)
		}
	}
}

func TestCustom(t *testing.T) {
	t.Setenv("HOME", "/home/u")
	dir := t.TempDir()
	disktest.Write(t, dir, "beside=")
	for text, want := range map[string]Custom{
		"module = 'pkg.mod'\nclass = 'C'":              {Module: "pkg.mod", Class: "C"},
		"module = 'pkg.mod:C'":                         {Module: "pkg.mod", Class: "C"},
		"class = 'pkg.mod:C'":                          {Module: "pkg.mod", Class: "C"},
		"module = 'pkg.mod'\nclass = 'pkg.mod:C'":      {Module: "pkg.mod", Class: "C"},
		"module = '/a/m.py'\nclass = 'm:C'":            {Module: "/a/m.py", Class: "C"},
		"module = 'm.py:C'\npython = 'env/bin/python'": {Module: dir + "/m.py", Class: "C", Python: dir + "/env/bin/python"},
		"module = '~/m.py:C'\npython = 'python3.12'":   {Module: "/home/u/m.py", Class: "C", Python: "python3.12"},
		"module = '/a:b/run'\ntimeout = 1.5":           {Module: "/a:b/run", Timeout: 1500 * time.Millisecond},
		"module = 'on-path'\ntimeout = '2 M'":          {Module: "on-path", Timeout: 2 * time.Minute},
		"module = 'beside'\ntimeout = 1_000":           {Module: dir + "/beside", Timeout: 1000 * time.Second},
	} {
		want.Dir = dir
		if u, err := parseUser(dir+"/c.toml", []byte(mine+text)); err != nil || u.Custom["mine"] != want {
			t.Errorf("%q gave %+v, %v; want %+v", text, u.Custom["mine"], err, want)
		}
	}
}

func TestUserMistakes(t *testing.T) {
	for text, want := range map[string][]string{
		mine + "\nmodul = 'x'":                              {"/c.toml, line 3: unknown key modul", "Did you mean module?"},
		mine + "Module = 'x'":                               {"line 2", "Did you mean module?"},
		"# a\r\n[sandbox.custom_strategy.a]":                {"line 2", "Did you mean custom_strategies?"},
		"[resource_types]\na = {strategy = 'x'}":            {"line 2", "Did you mean sandbox_strategy?"},
		"[custom_strategies.a]":                             {"Write [sandbox.custom_strategies.NAME]"},
		"inherits = 'x'":                                    {"belongs under [resource_types.NAME]"},
		"[sandbox.custom_strategies]\nmodule = 'x'":         {"line 2", "has no name"},
		mine + "module = 3":                                 {"line 2", "text in quotes"},
		mine + "module.x = 'a'":                             {"line 2", "not a table"},
		mine + "module = ''":                                {"line 2", "is empty"},
		mine + "module = x":                                 {"line 2", "not valid TOML"},
		mine + "module = “x”":                               {"line 2", "straight quotes"},
		mine + "module\u00a0= 'x'":                          {"line 2", "special space"},
		mine + "module = 'a'\nmodule = 'b'":                 {"line 3", "not valid TOML"},
		mine + "# caf\xe9":                                  {"line 2", "as UTF-8"},
		mine + "class = 'C'":                                {"line 1", "has no module"},
		mine + "module = 'a:B'\nclass = 'C'":                {"line 2", "class once"},
		mine + "module = 'a'\nclass = 'b:C'":                {"line 3", "module once"},
		mine + "module = '~bob/x'":                          {"line 2", "whole path"},
		mine + "module = 'a'\ntimeout = 0":                  {"line 3", "not a time limit"},
		"[[resource_types.a]]":                              {"must be a table"},
		"[resource_types.a]":                                {"has no keys"},
		"[resource_types.'a/b']":                            {"cannot name"},
		"[sandbox.custom_strategies.None]\nmodule = 'x'":    {"none is a built-in"},
		"[execution]\nenvironment = 'host'":                 {"Move it to .snapfs.toml"},
		"[resource_types.a]\ninherits = 'a'\n[\"\\u001b\"]": {"line 3", `"\x1b"`},
	} {
		_, err := parseUser("/c.toml", []byte(text))
		wantError(t, err, want...)
	}
}

func TestProject(t *testing.T) {
	for text, want := range map[string][2]string{
		"":                     {},
		"environment = 'HOST'": {"host", "override"},
		"environment = 'Image: Reg/A:V1'\npriority = 'Fallback'": {"image:Reg/A:V1", "fallback"},
		"environment = 'CONTAINER:Web'":                          {"container:Web", "override"},
		"environment = 'DevContainer'":                           {"devcontainer", "override"},
	} {
		dir := t.TempDir()
		disktest.Must(t, os.WriteFile(filepath.Join(dir, ProjectFile), []byte("[execution]\n"+text), 0o600))
		if p, err := LoadProject(dir); err != nil || [2]string{p.Environment, p.Priority} != want {
			t.Errorf("%q gave %+v, %v", text, p, err)
		}
	}
	for text, want := range map[string][]string{
		"\n" + mine:                              {"line 2", "run code", "config.toml"},
		"sandbox = {custom_strategies = {}}":     {"run code"},
		"[execution]\nenvirnmnt = 'host'":        {"line 2", "Did you mean environment?"},
		"environment = 'host'":                   {"belongs under [execution]"},
		"[execution]\nenvironment = 'debian:13'": {"line 2", "image:REF"},
		"[execution]\nenvironment = 'image:'":    {"names no image"},
		"[execution]\npriority = 'overide'":      {"Did you mean override?"},
		"[execution]\npriority = 'override'":     {"line 2", "no environment"},
	} {
		_, err := parseProject("/p/.snapfs.toml", []byte(text))
		wantError(t, err, want...)
	}
}

func TestOddFiles(t *testing.T) {
	dir := t.TempDir()
	disktest.Write(t, dir, "real=", "link/.snapfs.toml->../real", "dir/.snapfs.toml/", "pipe/",
		"large/.snapfs.toml="+strings.Repeat("#", maxSize+1), "full/.snapfs.toml="+strings.Repeat("#", maxSize))
	disktest.Must(t, syscall.Mkfifo(dir+"/pipe/.snapfs.toml", 0o600))
	for name, want := range map[string]string{"link": "symlink", "dir": "regular file", "pipe": "regular file", "large": "64 KiB"} {
		_, err := LoadProject(filepath.Join(dir, name))
		wantError(t, err, name+"/.snapfs.toml", want)
	}
	for _, name := range []string{"full", "missing", "real"} {
		_, err := LoadProject(filepath.Join(dir, name))
		disktest.Must(t, err)
	}
	for _, path := range []string{"", os.DevNull, dir + "/missing", dir + "/link/.snapfs.toml"} {
		if u, err := LoadUser(path); err != nil || len(u.table()) != 5 {
			t.Errorf("%q gave %v, %v", path, u.table(), err)
		}
	}
}

func TestResolve(t *testing.T) {
	type registered struct{ strategy.Strategy }
	if err := strategy.Register("linked", registered{}); !errors.Is(err, strategy.ErrExists) {
		disktest.Must(t, err)
	}
	types := func(rows string) []byte { return []byte("[resource_types]\n" + rows) }
	for _, c := range []struct{ user, project, ask, want string }{
		{"", "", "fs-directory", "snapshot directory"},
		{"", "", "Git-Checkout", "snapshot directory"},
		{"", "", "database", "transaction_rollback database"},
		{"", "", "devcontainer-instance", "snapshot container"},
		{"Container-Instance.sandbox_strategy = 'Overlay'", "", "devcontainer-instance", "overlay container"},
		{"git-checkout.inherits = 'fs-directory'\nfs-directory.sandbox_strategy = 'overlay'", "", "git-checkout", "overlay directory"},
		{"a.inherits = 'b'\nb = {inherits = 'database', sandbox_strategy = 'linked'}", "", "a", "linked database"},
		{"a.sandbox_strategy = 'transaction_rollback'", "", "a", "transaction_rollback database"},
		{"a.sandbox_strategy = 'none'", "b.inherits = 'database'", "a", "none directory"},
		{"a.sandbox_strategy = 'none'", "a.sandbox_strategy = 'overlay'", "a", "overlay directory"},

		{"", "", "databse", "Did you mean database? The choices are: container-instance, database,"},
		{"a.inherits = 'nope'", "", "a", "/c.toml, line 2: unknown resource type nope"},
		{"a.sandbox_strategy = 'overlai'", "", "a", "line 2: unknown strategy overlai\nDid you mean overlay?"},
		{"a.inherits = 'b'\nb.inherits = 'a'", "", "a", "line 3: resource types inherit in a circle: a > b > a"},
		{"container-instance.inherits = 'devcontainer-instance'", "", "container-instance", "line 2: resource types inherit in a circle"},
		{"git-checkout.inherits = 'database'", "", "git-checkout", "cannot inherit from database"},

		{"", "git-checkout.sandbox_strategy = 'NONE'", "git-checkout", "/p.toml, line 2: a project cannot"},
		{"a.sandbox_strategy = 'none'", "git-checkout.inherits = 'a'", "git-checkout", "/p.toml, line 2: a project cannot"},
		{"a.inherits = 'git-checkout'", "git-checkout.sandbox_strategy = 'none'", "a", "a project cannot"},
	} {
		u, err := parseUser("/c.toml", types(c.user))
		disktest.Must(t, err)
		p, err := parseProject("/p.toml", types(c.project))
		disktest.Must(t, err)
		name, kind, err := u.With(p).Resolve(c.ask)
		if err != nil {
			wantError(t, err, c.want)
		} else if got := name + " " + string(kind); got != c.want {
			t.Errorf("%+v gave %s", c, got)
		}
	}
}

func FuzzSettings(f *testing.F) {
	f.Add([]byte(example), []byte("[execution]\nenvironment = 'image:a'\npriority = 'fallback'\n"))
	f.Add([]byte("resource_types.a.sandbox_strategy = 'none'"), []byte("resource_types = {git-checkout = {inherits = 'a'}}"))
	f.Add([]byte(mine+"class = 'a:B'\ntimeout = 3\npython = '~/p'"), []byte("\xff\xfe[\x00a\x00]\x00"))
	f.Fuzz(func(t *testing.T, user, project []byte) {
		u, userErr := parseUser("/c.toml", user)
		p, projectErr := parseProject("/p.toml", project)
		errs := []error{userErr, projectErr}
		for name := range u.With(p).table() {
			alone, _, _ := u.Resolve(name)
			with, _, err := u.With(p).Resolve(name)
			if errs = append(errs, err); with == strategy.None && alone != with {
				t.Errorf("the project turned isolation off for %s", name)
			}
		}
		for _, err := range slices.DeleteFunc(errs, func(err error) bool { return err == nil }) {
			wantError(t, err, ".toml")
			if strings.ContainsFunc(err.Error(), func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
				t.Errorf("%q holds a control character", err)
			}
		}
	})
}
