package settings

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/strategy"
)

// Kind is the sort of resource that a type describes.
type Kind string

// The kinds of resource.
const (
	Directory Kind = "directory"
	Database  Kind = "database"
	Container Kind = "container"
)

// The built-in resource types.
const (
	TypeDirectory    = "fs-directory"
	TypeGitCheckout  = "git-checkout"
	TypeDatabase     = "database"
	TypeContainer    = "container-instance"
	TypeDevcontainer = "devcontainer-instance"
)

// resourceType is a row of the table, or an amendment to one.
type resourceType struct {
	name               string
	kind               Kind // set for the built-in types alone
	inherits, strategy setting
	at                 place
}

// setting is a value with its origin.
type setting struct {
	text      string
	at        place
	byProject bool
}

// builtInTypes gives directories the strategy preferred, if that is set.
func builtInTypes(preferred setting) map[string]resourceType {
	forDirectories := cmp.Or(preferred, setting{text: strategy.Snapshot})
	return map[string]resourceType{
		TypeDirectory:    {kind: Directory, strategy: forDirectories},
		TypeGitCheckout:  {kind: Directory, strategy: forDirectories},
		TypeDatabase:     {kind: Database, strategy: setting{text: strategy.TransactionRollback}},
		TypeContainer:    {kind: Container, strategy: setting{text: strategy.Snapshot}},
		TypeDevcontainer: {kind: Container, inherits: setting{text: TypeContainer}},
	}
}

// amendments are the [resource_types.NAME] tables. Later ones win.
type amendments []resourceType

func (a *amendments) add(e entry, byProject bool) {
	if len(e.key) < 2 {
		return
	}
	i := slices.IndexFunc(*a, func(t resourceType) bool { return t.name == e.key[1] })
	if i < 0 {
		i, *a = len(*a), append(*a, resourceType{name: e.key[1], at: e.place})
	}
	switch value := (setting{e.text, e.place, byProject}); {
	case len(e.key) < 3:
	case e.key[2] == "inherits":
		(*a)[i].inherits = value
	default:
		(*a)[i].strategy = value
	}
}

// complete refuses a table that says nothing.
func (a amendments) complete() error {
	for _, t := range a {
		if t.inherits.text == "" && t.strategy.text == "" {
			return t.at.errorf("the resource type %s has no keys\nGive it inherits, sandbox_strategy or both.", t.name)
		}
	}
	return nil
}

// With returns the user's settings with a project's resource types laid over
// them. [User.Resolve] refuses what would let the project turn isolation off.
func (u User) With(p Project) User {
	u.types = slices.Concat(u.types, p.types)
	return u
}

func (u User) table() map[string]resourceType {
	table := builtInTypes(u.strategy)
	known := slices.Collect(maps.Keys(table))
	for _, a := range u.types {
		name, ok := choose(a.name, known)
		if !ok {
			name, known = a.name, append(known, a.name)
		}
		t := table[name]
		if a.inherits.text != "" {
			t.inherits, t.strategy = a.inherits, setting{}
		}
		t.strategy = cmp.Or(a.strategy, t.strategy)
		table[name] = t
	}
	return table
}

// Resolve gives a resource type's strategy, which is built in, in u.Custom or
// registered with [strategy.Register] or [strategy.RegisterDriver], and the kind
// of resource that it is.
func (u User) Resolve(resourceType string) (strategyName string, kind Kind, err error) {
	table := u.table()
	types := slices.Sorted(maps.Keys(table))
	var chain []string
	var chosen, byProject setting
	for link, last := (setting{text: resourceType}), (place{}); ; {
		last = cmp.Or(link.at, last)
		name, ok := choose(link.text, types)
		if !ok {
			return "", "", last.errorf("unknown resource type %s\n%s", phrase.Quote(link.text), advice(link.text, types))
		}
		if slices.Contains(chain, name) {
			return "", "", last.errorf("resource types inherit in a circle: %s\nLet one of them inherit from another type, or from none. The choices are: %s.",
				strings.Join(append(chain, name), " > "), strings.Join(types, ", "))
		}
		chain = append(chain, name)
		t := table[name]
		if kind != "" && t.kind != "" && t.kind != kind {
			return "", "", last.errorf("%s is a %s, so it cannot inherit from %s, a %s\nAdd a type with a new name instead.", chain[0], kind, name, t.kind)
		}
		kind = cmp.Or(kind, t.kind)
		if chosen.text == "" {
			chosen = t.strategy
			if step := cmp.Or(t.strategy, t.inherits); step.byProject {
				byProject = step
			}
		}
		if link = t.inherits; link.text == "" {
			break
		}
	}

	strategies := slices.Concat(strategy.BuiltIn(), slices.Sorted(maps.Keys(u.Custom)),
		slices.Sorted(maps.Keys(strategy.Registered())), slices.Sorted(maps.Keys(strategy.RegisteredDrivers())))
	strategyName, ok := choose(chosen.text, strategies)
	switch {
	case !ok:
		return "", "", chosen.at.errorf("unknown strategy %s\n%s", phrase.Quote(chosen.text), advice(chosen.text, strategies))
	case strategyName == strategy.None && byProject.byProject:
		return "", "", byProject.at.errorf("a project cannot choose the strategy none, which lets tools change the real files at once\n" +
			"Remove the line, or choose for yourself with --strategy.")
	case strategyName == strategy.TransactionRollback:
		return strategyName, cmp.Or(kind, Database), nil
	}
	return strategyName, cmp.Or(kind, Directory), nil
}
