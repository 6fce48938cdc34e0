//go:build linux

package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// TestTypeScript tests the package in typescript/ as its users get it: packed, and installed elsewhere.
func TestTypeScript(t *testing.T) {
	t.Parallel()
	app := installTypeScript(t)
	for name, test := range map[string]func(desk, string){
		"client":     desk.typeScriptClient,
		"backend":    func(d desk, app string) { d.nodeTests(app, "backend.test.js") },
		"deepagents": desk.deepAgent,
		"manual":     desk.typeScriptExample,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			offline(t)
			w := clitest.New(t).With("ANTHROPIC_API_KEY="+madeUpKey, "OPENAI_API_KEY="+madeUpKey)
			test(desk{World: w.In(w.Source), t: t}, app)
		})
	}
}

// installTypeScript returns a program's directory, with the package installed in it. The package's
// tests and the examples of the manual are compiled there, which checks the types that it ships.
func installTypeScript(t *testing.T) (app string) {
	t.Helper()
	testenv.Program(t, "npm", "npm")
	checkout, err := filepath.Abs("../../typescript")
	disktest.Must(t, err)
	modules := checkout + "/node_modules"
	_, err = os.Stat(modules + "/deepagents")
	testenv.Need(t, err == nil, `run "scripts/dependencies.sh test" to get deepagents`)
	offline(t)
	w := clitest.New(t)
	build, app := w.Root+"/build", w.Root+"/app"

	disktest.Must(t, os.CopyFS(build+"/src", os.DirFS(checkout+"/src")))
	for _, name := range []string{"package.json", "tsconfig.json", ".gitignore"} {
		disktest.Write(t, build, name+"="+readFile(t, checkout+"/"+name))
	}
	disktest.Write(t, build, "node_modules->"+modules)
	w.In(build).Run("npm", "pack")

	disktest.Must(t, os.CopyFS(app, os.DirFS(checkout+"/tests")))
	disktest.Write(t, app, `package.json={"type": "module"}`)
	w.In(app).Sh(`npm install ../build/snapfs-*.tgz; rm -r ../build; node -e 'import("snapfs")'`)
	// The client has loaded without any other package. These are for the backend and the compiler.
	for _, name := range []string{"deepagents", "@langchain", "@types"} {
		disktest.Write(t, app, "node_modules/"+name+"->"+modules+"/"+name)
	}
	examples := regexp.MustCompile("(?ms)^```ts\n(.*?)^```$").FindAllStringSubmatch(readFile(t, "../../docs/typescript.md"), -1)
	for i, example := range examples {
		disktest.Must(t, os.WriteFile(fmt.Sprintf("%s/example%d.ts", app, i+1), []byte(example[1]), 0o644))
	}
	w.In(app).Run(modules + "/.bin/tsc")
	return app
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	disktest.Must(t, err)
	return string(text)
}

func (d desk) nodeTests(app, file string) {
	d.t.Helper()
	out := d.In(app).Run("node", "--test-reporter=tap", file)
	contains(d.t, out, "\nok 1 ")
}

func (d desk) typeScriptClient(app string) {
	testenv.Program(d.t, "sqlite3", "sqlite3")
	identity, err := age.GenerateX25519Identity()
	disktest.Must(d.t, err)
	disktest.Write(d.t, d.Root, "key="+identity.String())
	// The store's path is too long for a socket's address, and must be escaped in the mount table.
	d.World = d.WithStore(d.Root + "/odd, 100%+" + strings.Repeat("long", 30)).With("TEST_KEY_FILE=" + d.Root + "/key")
	d.nodeTests(app, "client.test.js")
}

func (d desk) typeScriptExample(app string) {
	d.Run("node", app+"/example1.js")
	equal(d.t, "the real files", d.Sh("ls; cat README"), "README\nSells things.")
}

// deepAgent has the real deepagents edit and run a project, takes one step back, and commits the rest.
func (d desk) deepAgent(app string) {
	t := d.t
	disktest.Write(t, d.Source, "old=", "price.js=exports.price = 1;\n",
		`test.js=require("assert").equal(require("./price.js").price, 2); console.log("passed");`)
	d.InitRepo(d.Source)
	before := d.realFiles()
	d.Run("node", app+"/agent.js")

	var got []string
	numbers := map[string]int{}
	for _, s := range d.steps() {
		got = append(got, fmt.Sprint(s.Tool, " ", s.ExitCode, " ", s.paths))
		numbers[s.Tool] = s.Number
		equal(t, s.Tool+" overlaps or is incomplete", s.Overlaps || s.Incomplete, false)
	}
	slices.Sort(got) // The library starts the calls of one message in no fixed order.
	equal(t, "the steps", strings.Join(got, ", "), "delete 0 [old], edit_file 0 [price.js], execute 0 [out], execute 1 [], "+
		"glob 0 [], grep 0 [], ls 0 [], read_file 0 [], write_file 0 [regretted]")
	contains(t, d.Snapfs("log"), "node test.js")

	d.Snapfs("undo", strconv.Itoa(numbers["write_file"]))
	disktest.Must(t, d.realFiles().Check(before))
	d.Snapfs("commit")
	equal(t, "the real files", d.Sh("ls; node test.js"), "out\nprice.js\ntest.js\npassed")
}
