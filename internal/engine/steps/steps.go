// Package steps keeps the tool calls that are running in a store's sandboxes, and
// records each as a checkpoint when it ends. The commands of "snapfs run" and the
// calls that an agent's hooks report are begun and recorded by the same code.
package steps

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/containers"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Sandbox is what this package needs of a sandbox.
type Sandbox struct {
	Record *record.Handle
	// Lock keeps out the other calls that change the sandbox's history.
	Lock   func(context.Context) error
	Unlock func()
	// Delegated says that a strategy must take part in every checkpoint.
	Delegated bool

	// The rest are called with the lock held, and none of them syncs the store.

	// Unsaved reports whether the files differ from the head's: at paths, if there are any.
	Unsaved func(ctx context.Context, paths []string) (bool, error)
	// TakenBack lists the files that people have restored or undone since a checkpoint.
	TakenBack func(ctx context.Context, since int) ([]string, error)
	// AddComments adds open comments to a notice for the agent, and closes them unless
	// late reports that the agent no longer waits. Even with an error it returns a notice.
	AddComments func(notice string, late func() bool) (string, error)
	// SaveUnsaved and SaveContainer add a checkpoint if the workspace, or the
	// container, has changed since the last. Its message says what it came before.
	SaveUnsaved   func(ctx context.Context, before string) error
	SaveContainer func(ctx context.Context, key, before string) error
	// ReadContainer returns the states of the containers, with that one's up to date.
	ReadContainer func(ctx context.Context, key string) ([]snapshot.Container, error)
	// Checkpoint adds the present files to the history, in a checkpoint that fill completes.
	Checkpoint func(ctx context.Context, kind snapshot.Kind, fill func(*snapshot.Checkpoint)) (*snapshot.Checkpoint, error)
}

// Config is what a table needs of the store's owner.
type Config struct {
	// Dir is the store's directory, which has the log of failed hooks.
	Dir string
	Log *slog.Logger
	// Closing is closed when the owner begins to close the store.
	Closing <-chan struct{}
	// Call runs fn as one of the owner's calls, and words its error as Explain does.
	Call    func(ctx context.Context, verb string, fn func(context.Context) error) error
	Explain func(verb string, err error) error
}

// Table holds the open steps of one store. It is safe for concurrent use.
type Table struct {
	cfg Config

	// mu guards the fields below. No other lock is taken while it is held.
	mu sync.Mutex
	// open lists the steps, oldest first.
	open []*Step
	// queues holds, for each queue of hook events, the channel that its last event will close.
	queues map[string]chan struct{}
	// reported has the digest of each call's latest event, until its worker settles.
	reported map[callKey]string
	// sessionLogs has the logs that were read, by their paths.
	sessionLogs map[string]*sessionLog
	// backgroundIn has the sandbox of each session that has background commands.
	backgroundIn map[string]Sandbox
}

// New returns an empty table.
func New(cfg Config) *Table {
	return &Table{
		cfg: cfg, queues: map[string]chan struct{}{}, reported: map[callKey]string{},
		sessionLogs: map[string]*sessionLog{}, backgroundIn: map[string]Sandbox{},
	}
}

// Step is a tool call that has begun.
type Step struct {
	Sandbox Sandbox
	// From is the checkpoint that was the head when the step began.
	From *snapshot.Checkpoint
	// Container is the key of the container that it runs in, if any.
	Container string

	id      string
	message string
	started time.Time
	// unrecorded marks a command of "run --no-step". It leaves no checkpoint, and
	// only keeps its sandbox from being taken away.
	unrecorded bool
	// done is closed when the step leaves the table.
	done chan struct{}
	// details.Overlaps is guarded by the sandbox's lock. The rest never changes.
	details snapshot.Step

	// session is the agent's, as it was when a hook began the step.
	session session

	// stop ends the step's command in a container, and waits for that. Table.mu guards it.
	stop func()
	// call is the event that began the step, if a hook did. Table.mu guards it, and
	// claimed, which says that someone has taken the right to end the step.
	call    *api.HookRequest
	claimed bool
	// late says that the hook's tool may have started before the step did.
	late bool
}

// Where says where a step runs: in which directory of its sandbox, in which
// environment, and under which key the sandbox knows its container, if it has one.
type Where struct{ Dir, Environment, Container string }

func (at Where) details(tool string) snapshot.Step {
	return snapshot.Step{Tool: tool, Cwd: api.Text(cmp.Or(at.Dir, ".")), Environment: at.Environment}
}

// Begin opens a step and returns its id. For a command that is neither recorded
// nor held it does nothing. The caller holds the sandbox's lock.
func (t *Table) Begin(ctx context.Context, s Sandbox, req api.BeginStepRequest, at Where) (id string, err error) {
	if req.NoStep && !req.Hold {
		return "", nil
	}
	st := newStep(s, req, at)
	if err := t.begin(ctx, st); err != nil {
		return "", err
	}
	return st.id, nil
}

func newStep(s Sandbox, req api.BeginStepRequest, at Where) *Step {
	if req.Tool == "" && len(req.Command) > 0 {
		req.Tool = filepath.Base(string(req.Command[0]))
	}
	st := &Step{
		Sandbox: s, Container: at.Container, id: rand.Text(), message: req.Message,
		unrecorded: req.NoStep, done: make(chan struct{}), details: at.details(req.Tool),
	}
	st.details.Command = req.Command
	return st
}

func (t *Table) begin(ctx context.Context, st *Step) error {
	if !st.unrecorded {
		if err := t.separate(ctx, st); err != nil {
			return err
		}
	}
	st.From, st.started = st.Sandbox.Record.Head(), time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.open = append(t.open, st)
	return nil
}

// separate saves earlier changes, so that they do not count as a new step's. While
// other steps are open the changes are theirs, and all are marked as overlapping.
func (t *Table) separate(ctx context.Context, st *Step) error {
	if others := t.Open(st.Sandbox.Record); len(others) > 0 {
		for _, each := range append(others, st) {
			each.details.Overlaps = true
		}
		return nil
	}
	if st.Container != "" {
		if err := st.Sandbox.SaveContainer(ctx, st.Container, "a step"); err != nil {
			return err
		}
	}
	return t.saveBetweenSteps(ctx, st)
}

// saveBetweenSteps saves the changes that came before st and belong to no step.
func (t *Table) saveBetweenSteps(ctx context.Context, st *Step) error {
	if len(st.session.Background) > 0 {
		return saveAsBackground(ctx, st.Sandbox, st.session)
	}
	return st.Sandbox.SaveUnsaved(ctx, "a step")
}

// Attach ties a command to the step with that id, if it is open. Ending the step
// cancels the returned context, and waits until finished has been called.
func (t *Table) Attach(ctx context.Context, id string) (_ context.Context, finished func()) {
	ctx, cancel := context.WithCancel(ctx)
	over := make(chan struct{})
	if st := t.Get(id); st != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		st.stop = func() {
			cancel()
			<-over
		}
	}
	return ctx, func() {
		cancel()
		close(over)
	}
}

// outcome is how a tool ended.
type outcome struct {
	exitCode   int
	incomplete bool
	// deadline, unless zero, is when an agent goes on without waiting for the checkpoint.
	deadline time.Time
	// event is the hook's report of the end, if there was one.
	event *api.HookRequest
}

func overdue(deadline time.Time) bool { return !deadline.IsZero() && time.Now().After(deadline) }

func errNotOpen() error {
	return api.Errorf(api.ErrNotFound, "it is not open: it has ended, or the daemon stopped meanwhile\n"+
		`"snapfs diff" shows what it left in the sandbox.`)
}

// End closes a step, and durably records it whatever its outcome. If it has made
// a checkpoint and then is not nil, it calls then with the sandbox still locked.
func (t *Table) End(ctx context.Context, req api.EndStepRequest, then func(*Step, *snapshot.Checkpoint)) error {
	st := t.Get(req.ID)
	if st == nil {
		return errNotOpen()
	}
	return t.end(ctx, st, outcome{exitCode: req.ExitCode, incomplete: req.Incomplete}, then)
}

func (t *Table) end(ctx context.Context, st *Step, how outcome, then func(*Step, *snapshot.Checkpoint)) error {
	defer t.remove(st)
	t.mu.Lock()
	stop := st.stop
	t.mu.Unlock()
	if stop != nil {
		stop()
	}
	if st.unrecorded {
		return nil
	}
	if err := st.Sandbox.Lock(ctx); err != nil {
		return err
	}
	defer st.Sandbox.Unlock()
	c, err := t.record(ctx, st, how)
	if err == nil && then != nil {
		then(st, c)
	}
	return err
}

// record closes a step and makes its checkpoint. The caller holds the sandbox's lock.
func (t *Table) record(ctx context.Context, st *Step, how outcome) (*snapshot.Checkpoint, error) {
	if t.Get(st.id) == nil {
		return nil, errNotOpen()
	}
	defer t.remove(st)
	if st.call != nil {
		return t.recordCall(ctx, st, how)
	}
	return st.checkpoint(ctx, st.finalDetails(ctx), how)
}

// finalDetails completes the details of a step that has ended. The step also
// overlaps a checkpoint that was made meanwhile, if that may hold some of its changes.
func (st *Step) finalDetails(ctx context.Context) snapshot.Step {
	details := st.details
	details.Duration = time.Since(st.started)
	rec := st.Sandbox.Record
	between, err := rec.Between(st.From, rec.Head())
	details.Overlaps = details.Overlaps || err != nil || slices.ContainsFunc(between, func(c *snapshot.Checkpoint) bool {
		changed, err := st.ChangedBy(ctx, c)
		return changed || err != nil
	})
	if details.Overlaps && len(between) > 0 {
		details.Since = between[0].Number
	}
	return details
}

// checkpoint durably adds the step to the history.
func (st *Step) checkpoint(ctx context.Context, details snapshot.Step, how outcome) (*snapshot.Checkpoint, error) {
	states := st.containerStates(ctx)
	details.Turn = st.turn(ctx)
	c, err := st.Sandbox.Checkpoint(ctx, snapshot.KindStep, func(c *snapshot.Checkpoint) {
		details.ExitCode = how.exitCode
		if details.ExitUnknown {
			details.ExitCode = -1
		}
		// Only now that the files have been read is it known whether an agent waited for that.
		if how.incomplete || overdue(how.deadline) {
			details.ExitCode, details.Incomplete = -1, true
		}
		c.Message, c.Step, c.Containers = st.message, &details, states
	})
	if err != nil {
		return nil, err
	}
	return c, st.Sandbox.Record.Store.Sync()
}

// containerStates only warns of a failure, since the step must be recorded all the same.
func (st *Step) containerStates(ctx context.Context) []snapshot.Container {
	if st.Container != "" {
		states, err := st.Sandbox.ReadContainer(ctx, st.Container)
		if err == nil {
			return states
		}
		notify.Notef(ctx, "warning: what the step changed in %s is left for a later checkpoint: %v", st.Container, err)
	}
	return st.Sandbox.Record.Head().Containers
}

// Overlapped reports whether another step was open beside this one. The caller
// holds the sandbox's lock.
func (st *Step) Overlapped() bool { return st.details.Overlaps }

// ChangedBy reports whether c holds other files than the step began with.
func (st *Step) ChangedBy(ctx context.Context, c *snapshot.Checkpoint) (bool, error) {
	trees := st.Sandbox.Record.Trees
	keys, err := containers.Differing(trees, st.From.Containers, c.Containers)
	if err != nil || len(keys) > 0 {
		return len(keys) > 0, err
	}
	return changeset.Differs(ctx, trees, st.From.Tree, c.Tree, nil)
}

// Hold returns when a step has ended. If ctx ends first, the step's client has
// gone, and Hold records the step as incomplete.
func (t *Table) Hold(ctx context.Context, id string) {
	st := t.Get(id)
	if st == nil {
		return
	}
	select {
	case <-st.done:
	case <-ctx.Done():
		// Nobody is left to hear of an error. The changes then stay in the sandbox,
		// for its next checkpoint.
		_ = t.abandon(context.WithoutCancel(ctx), st)
	}
}

// abandon ends a step as incomplete, in a call of its own.
func (t *Table) abandon(ctx context.Context, st *Step) error {
	return t.cfg.Call(ctx, "record the step", func(ctx context.Context) error {
		return t.end(ctx, st, outcome{incomplete: true}, nil)
	})
}

// AbandonAll records a sandbox's open steps as incomplete. The caller holds its lock.
func (t *Table) AbandonAll(ctx context.Context, rec *record.Handle) error {
	return t.recordIncomplete(ctx, t.Open(rec))
}

func (t *Table) recordIncomplete(ctx context.Context, steps []*Step) (failures error) {
	for _, st := range steps {
		_, err := t.record(ctx, st, outcome{incomplete: true})
		failures = errors.Join(failures, err)
	}
	return failures
}

func (t *Table) remove(st *Step) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.Index(t.open, st); i >= 0 {
		t.open = slices.Delete(t.open, i, i+1)
		close(st.done)
	}
}

// find lists the open steps that match, oldest first. It calls match with mu held.
func (t *Table) find(match func(*Step) bool) []*Step {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(t.open), func(st *Step) bool { return !match(st) })
}

// Get returns the open step with that id, or nil.
func (t *Table) Get(id string) *Step {
	if found := t.find(func(st *Step) bool { return st.id == id }); len(found) > 0 {
		return found[0]
	}
	return nil
}

// Open lists a sandbox's open steps, oldest first, without the unrecorded commands.
func (t *Table) Open(rec *record.Handle) []*Step {
	return t.find(func(st *Step) bool { return st.Sandbox.Record == rec && !st.unrecorded })
}

// Idle reports whether no step is open and no hook event is waiting.
func (t *Table) Idle() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.open) == 0 && len(t.queues) == 0
}

// RollbackPoint is the number of the oldest checkpoint at which one of a sandbox's
// open steps began, or else that of its head.
func (t *Table) RollbackPoint(rec *record.Handle) int {
	number := rec.Head().Number
	for _, st := range t.Open(rec) {
		number = min(number, st.From.Number)
	}
	return number
}

// WaitOrStop is the usual way out of [Table.RefuseIfRunning].
const WaitOrStop = "Wait for it to end, or stop it."

// RefuseIfRunning fails if a step is open in the sandbox.
func (t *Table) RefuseIfRunning(rec *record.Handle, wayOut string) error {
	return refuse(rec, "a step", t.Open(rec), wayOut)
}

// RefuseIfInUse keeps a sandbox's files from being taken from under a running
// command. Force overrides that only for an unrecorded one.
func (t *Table) RefuseIfInUse(rec *record.Handle, force bool) error {
	if err := t.RefuseIfRunning(rec, WaitOrStop); err != nil || force {
		return err
	}
	running := t.find(func(st *Step) bool { return st.Sandbox.Record == rec })
	return refuse(rec, "a command", running, "Wait for it to end, stop it, or take its files away with --force.")
}

func refuse(rec *record.Handle, what string, running []*Step, wayOut string) error {
	if len(running) == 0 {
		return nil
	}
	lines := make([]string, len(running))
	for i, st := range running {
		lines[i] = fmt.Sprintf("%s, for %s", phrase.Quote(st.details.Tool), time.Since(st.started).Round(time.Second))
	}
	return api.Errorf(api.ErrBusy, "%s is running in %s%s\n%s", what, rec.Name, phrase.List(lines), wayOut)
}
