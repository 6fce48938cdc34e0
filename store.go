package snapfs

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/snapfs-go/snapfs/internal/engine"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/rpc/server"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Options adjust a store. The zero value is right for most runners.
type Options struct {
	// Config is the file of the user's settings, which define custom strategies
	// and resource types. By default it is the one that the command line reads.
	Config string
	// Log hears of failures in the background. Nil discards them.
	Log *slog.Logger
}

// Store holds sandboxes with their histories. One process owns it at a time.
type Store struct {
	engine *engine.Engine
	caller api.Caller
	close  func() error
	// life ends when Close begins. Each Run holds running for reading, so that
	// Close can wait for its step.
	life    context.Context
	running sync.RWMutex
}

// Open takes the store in dir, making it if need be; "" is the store that the
// command line would use. Sandboxes that were mounted when its last owner died
// are mounted again. If another process owns the store, it fails with [ErrBusy].
func Open(dir string, opts Options) (*Store, error) {
	dir, err := client.FindStore(dir)
	if err != nil {
		return nil, err
	}
	if run, inside := client.EnclosingRun(); inside && run.InStore(dir) {
		// As the owner, this process would take the run's sandbox for its source.
		return nil, api.Errorf(api.ErrBusy, "cannot open the store %s from inside a run of its sandbox %s\n"+
			"Start this program outside the run, or give it another store.", phrase.Quote(dir), phrase.Quote(run.Sandbox))
	}
	caller, err := client.FindCaller(opts.Config)
	if err != nil {
		return nil, err
	}
	e, err := engine.Open(dir, engine.Options{Linked: true, Log: opts.Log, Settings: string(caller.Config)})
	if err != nil {
		return nil, err
	}
	served, err := server.Start(e, server.Options{Log: opts.Log})
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	life, end := context.WithCancel(context.Background())
	s := &Store{engine: e, caller: caller, life: life}
	s.close = sync.OnceValue(func() error {
		end()
		s.running.Lock()
		defer s.running.Unlock()
		return errors.Join(served.Close(), e.Close())
	})
	return s, nil
}

// Close ends the commands that [Sandbox.Run] started, saves and unmounts every
// sandbox, and gives the store up. Nothing is discarded but open database
// transactions.
func (s *Store) Close() error { return s.close() }

// Dir returns the store's absolute path.
func (s *Store) Dir() string { return s.engine.Dir() }

// WithNotes returns a context under which calls pass their warnings and hints
// to hear: what the command line prints on standard error, such as a file that
// could not be read. hear may be called from several goroutines.
func WithNotes(ctx context.Context, hear func(note string)) context.Context {
	return notify.To(ctx, notify.Listener{Note: hear})
}

// CreateOptions adjust a new sandbox.
type CreateOptions struct {
	// Name is by default taken from the source, and made unique.
	Name string
	// Dir is where the sandbox stands, by default in the store. It must be
	// empty or missing.
	Dir string
	// Type is the resource type, by default told from the source.
	Type string
	// Exclude leaves paths out of the sandbox, in the syntax of gitignore.
	Exclude []string
	// MaxSize, unless zero, caps the bytes that the sandbox may add to the store.
	MaxSize int64
	// In, Priority and Network say where its commands run, as for "snapfs mount".
	In, Priority, Network string
	// AllowOther lets other users into the mount.
	AllowOther bool
	// Force accepts a source that is likely a mistake, such as a home directory.
	Force bool
}

// CreateSandbox isolates a resource. The source is a directory, container:NAME,
// sqlite:FILE or a PostgreSQL URL, and resourceID is the caller's own name for it. The
// strategy is a name from package strategy or a custom one; "" is the default
// of the resource's type. One that does not work here is [ErrUnavailable]:
// nothing falls back.
func (s *Store) CreateSandbox(ctx context.Context, resourceID, source, strategy string, opts CreateOptions) (*Sandbox, error) {
	return s.handle(s.engine.Create(ctx, api.CreateRequest{
		Caller: s.caller, Cwd: workingDir(), ResourceID: resourceID, Source: api.Text(source), Strategy: strategy,
		Name: opts.Name, Dir: api.Text(opts.Dir), Type: opts.Type, Exclude: rawtext.List(opts.Exclude),
		Execution: api.Execution{In: opts.In, Priority: opts.Priority, Network: opts.Network},
		MaxSize:   opts.MaxSize, AllowOther: opts.AllowOther, Force: opts.Force,
	}))
}

func workingDir() api.Text { return api.Text(client.WorkingDir()) }

// Sandbox returns the sandbox with that name or ID. It may be unmounted.
func (s *Store) Sandbox(ctx context.Context, name string) (*Sandbox, error) {
	return s.handle(s.engine.Locate(ctx, api.Target{Sandbox: name}))
}

// Sandboxes returns every sandbox, sorted by name.
func (s *Store) Sandboxes(ctx context.Context) ([]*Sandbox, error) {
	list, err := s.engine.List(ctx, api.Empty{})
	return convertAll(list, s.newSandbox), err
}

func (s *Store) handle(info api.Sandbox, err error) (*Sandbox, error) {
	if err != nil {
		return nil, err
	}
	return s.newSandbox(info), nil
}

// Check verifies the store, with readData every byte of it. Damage is an
// [ErrDamaged] that lists it.
func (s *Store) Check(ctx context.Context, readData bool) error {
	checked, err := s.engine.Check(ctx, api.CheckRequest{ReadData: readData})
	if err != nil {
		return err
	}
	return damage(checked.Problems, `"snapfs fsck --repair" mends what it can.`)
}

// Repair is Check, but first mends what it can, as "snapfs fsck --repair" does. It
// returns a sentence for each repair, also beside an [ErrDamaged] for what is left.
func (s *Store) Repair(ctx context.Context, readData bool) ([]string, error) {
	checked, err := s.engine.Check(ctx, api.CheckRequest{ReadData: readData, Repair: true})
	if err != nil {
		return nil, err
	}
	return checked.Repairs, damage(checked.Problems, "A repair could not mend this.")
}

// damage returns an error that lists the problems, or nil if there are none.
func damage(problems []api.Problem, advice string) error {
	if len(problems) == 0 {
		return nil
	}
	text := "the store is damaged"
	for _, p := range problems {
		text += "\n  " + p.Text
		if p.Sandbox != "" {
			text += " (" + p.Sandbox + ": " + phrase.Quote(string(p.Path)) + ")"
		}
	}
	return api.Errorf(api.ErrDamaged, "%s\n%s", text, advice)
}
