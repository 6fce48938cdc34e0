package settings

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/strategy"
)

// Custom says how to start a custom strategy.
type Custom struct {
	// Module is an absolute path, or the name of a Python module if there is a
	// Class, or else the name of a program on PATH.
	Module string `json:"module"`
	// Class is a class's bare name.
	Class string `json:"class,omitempty"`
	// Python is the interpreter: an absolute path, a name on PATH, or "".
	Python string `json:"python,omitempty"`
	// Timeout limits each call. Zero is the default.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Dir is the settings file's directory, where Python also looks for modules.
	Dir string `json:"dir,omitempty"`
}

// User holds the user's settings. The zero value holds the defaults.
type User struct {
	// Custom holds the custom strategies by name.
	Custom map[string]Custom
	// OmitPrompts has agents' turns kept without their prompts.
	OmitPrompts bool
	// Keep is how long untagged checkpoints keep their contents. Zero is for ever.
	Keep time.Duration

	// strategy is the one for directories, unless a resource type names another.
	strategy setting
	types    amendments
}

// Strategy returns [sandbox] strategy as it was written, or "" if it is not set.
func (u User) Strategy() string { return u.strategy.text }

// LoadUser reads the user's settings. No path, or a missing file, gives the
// defaults.
func LoadUser(path string) (User, error) {
	if path == "" {
		return User{}, nil
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return User{}, place{file: path}.errorf("cannot be found: %v\nGive an absolute path.", err)
	}
	data, err := read(absolute, true)
	if err != nil {
		return User{}, err
	}
	return parseUser(absolute, data)
}

func parseUser(file string, data []byte) (User, error) {
	entries, err := parse(file, data)
	if err != nil {
		return User{}, err
	}
	u := User{Custom: map[string]Custom{}}
	var order []string
	tables := map[string][]entry{}
	for _, e := range entries {
		if err := e.check(); err != nil {
			return User{}, err
		}
		switch {
		case e.key[0] == "execution":
			return User{}, e.errorf("[execution] is a setting of one project\nMove it to %s in the project's directory.", ProjectFile)
		case e.key[0] == "agents":
			u.OmitPrompts = e.text == "false"
		case e.name() == "history.keep":
			if u.Keep, err = e.keep(); err != nil {
				return User{}, err
			}
		case e.name() == "sandbox.strategy":
			if strings.EqualFold(e.text, strategy.TransactionRollback) {
				return User{}, e.errorf("%s is for databases, which have it already\nName a strategy for directories, or remove the line.", e.text)
			}
			u.strategy = setting{text: e.text, at: e.place}
		case e.key[0] == "resource_types":
			u.types.add(e, false)
		case len(e.key) > 2:
			name := e.key[2]
			if tables[name] == nil {
				order = append(order, name)
			}
			tables[name] = append(tables[name], e)
		}
	}
	for _, name := range order {
		if u.Custom[name], err = custom(filepath.Dir(file), name, tables[name]); err != nil {
			return User{}, err
		}
	}
	if err := u.types.complete(); err != nil {
		return User{}, err
	}
	return u, nil
}

// NewCustom reads keys as if they stood in a settings file in dir.
func NewCustom(dir, module, class, python string) (Custom, error) {
	var entries []entry
	for key, text := range map[string]string{"module": module, "class": class, "python": python} {
		entries = append(entries, entry{key: []string{"sandbox", "custom_strategies", anyName, key}, text: text})
	}
	return custom(dir, "plugin", entries)
}

// custom reads the entries of one [sandbox.custom_strategies.NAME].
func custom(dir, name string, entries []entry) (c Custom, err error) {
	head := entries[0]
	if taken, ok := choose(name, strategy.BuiltIn()); ok {
		return c, head.errorf("%s is a built-in strategy\nChoose another name.", taken)
	}
	values := map[string]entry{}
	for _, e := range entries {
		if len(e.key) == maxDepth {
			values[e.key[maxDepth-1]] = e
		}
	}
	module, class, python := values["module"], values["class"], values["python"]

	c = Custom{Dir: dir, Class: class.text}
	// Either key may be written module:ClassName.
	if in, named, ok := cutClass(class.text); ok {
		c.Class = named
		if module.text == "" {
			module = class
		} else if given, _, _ := cutClass(module.text); !sameModule(given, in) {
			return c, class.errorf("class names the module %s, but module is %s\nName the module once.", phrase.Quote(in), phrase.Quote(given))
		}
	}
	if in, named, ok := cutClass(module.text); ok {
		if c.Class != "" && c.Class != named {
			return c, module.errorf("module names the class %s, but class is %s\nName the class once.", named, phrase.Quote(c.Class))
		}
		module.text, c.Class = in, named
	}
	if module.text == "" {
		return c, head.errorf("the strategy %s has no module\nAdd module = \"...\": an executable, a Python module or a .py file.", name)
	}
	if c.Module, err = module.path(dir, strings.HasSuffix(module.text, ".py") || c.Class == "" && isFile(filepath.Join(dir, module.text))); err != nil {
		return c, err
	}
	if c.Python, err = python.path(dir, false); err != nil {
		return c, err
	}
	if timeout, ok := values["timeout"]; ok {
		c.Timeout, err = timeout.duration()
	}
	return c, err
}

// cutClass splits module:ClassName. A colon elsewhere is part of a path.
func cutClass(text string) (module, class string, ok bool) {
	i := strings.LastIndexByte(text, ':')
	if i < 0 || i == len(text)-1 || strings.Contains(text[i:], "/") || strings.HasSuffix(text, ".py") {
		return text, "", false
	}
	return strings.TrimSpace(text[:i]), strings.TrimSpace(text[i+1:]), true
}

// sameModule reports whether short is another way to write module.
func sameModule(module, short string) bool {
	return short == module || strings.TrimSuffix(short, ".py") == strings.TrimSuffix(filepath.Base(module), ".py")
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// path makes a value absolute, unless it is a bare name that is to be looked up.
func (e entry) path(dir string, local bool) (string, error) {
	if rest, ok := strings.CutPrefix(e.text, "~"); ok {
		home, err := os.UserHomeDir()
		if err != nil || !strings.HasPrefix(rest, "/") {
			return "", e.errorf("cannot expand the ~ in %s\nWrite the whole path.", phrase.Quote(e.text))
		}
		return filepath.Join(home, rest), nil
	}
	if filepath.IsAbs(e.text) || !local && !strings.Contains(e.text, "/") {
		return e.text, nil
	}
	return filepath.Join(dir, e.text), nil
}

// duration reads a time with a unit, or a number of seconds.
func (e entry) duration() (time.Duration, error) {
	text := strings.ToLower(strings.NewReplacer(" ", "", "_", "").Replace(e.text))
	if strings.Trim(text, "+.0123456789") == "" {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, e.errorf("%s is not a time limit\nWrite a number of seconds above zero, or a time such as \"90s\" or \"10m\".", phrase.Quote(e.text))
	}
	return d, nil
}
