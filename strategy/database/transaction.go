package database

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/strategy"
)

// conn is a connection to one kind of database.
type conn interface {
	// control runs a statement of snapfs's own. It cannot be cancelled, since
	// that would leave the savepoints in doubt.
	control(sql string) error
	// run runs a user's statement, inside a savepoint that the caller undoes
	// unless it succeeds and changes something.
	run(ctx context.Context, s statement, readOnly bool) (result, error)
	// rehearse finds what would make a commit fail and take the transaction with it.
	rehearse(ctx context.Context) error
	// reset brings the settings that no savepoint covers into line with the
	// statements that remain after a rollback, a restore or a commit.
	reset(remaining []strategy.Change) error
	// holdings lists what the session holds, and freeAllBut frees the rest of that.
	holdings(ctx context.Context) (holdings, error)
	freeAllBut(kept holdings) error
	// resetSession drops even what committed statements left in the session.
	resetSession() error
	inTransaction() bool
	// ping says why the database is out of reach, if it is.
	ping() error
	close() error
}

// holdings names the things of a session that outlast the rollback of the
// statement that took them, such as advisory locks.
type holdings []string

// transaction is one sandbox. The database's own transaction is open only while
// there are changes, so that a sandbox without any holds no lock.
type transaction struct {
	mu      sync.Mutex
	conn    conn
	changes []strategy.Change
	// held is what the session held after the last statement that was kept.
	held holdings
	// marks are the checkpoints that can be restored. All but the first, the
	// base, are savepoints.
	marks []mark
	// gone is the answer to every call once the sandbox is lost.
	gone error
}

type mark struct {
	id      string
	changes int
	held    holdings
}

func newMark(changes int, held holdings) mark { return mark{"snapfs_" + rand.Text(), changes, held} }

const startAgain = "Remove it with \"snapfs rm\", and make another."

func lost(why string) error {
	return api.Errorf(api.ErrLost, "the sandbox is lost: %s\nIts uncommitted statements were rolled back; \"snapfs log\" still lists them. "+startAgain, why)
}

func (t *transaction) lose(err error) error {
	t.gone = err
	_ = t.conn.close() // err says more
	return err
}

// must takes the outcome of a step without which the state of the sandbox is
// unknown. If that failed, the sandbox is lost.
func (t *transaction) must(err error) error {
	if err != nil {
		return t.lose(lost(err.Error()))
	}
	return nil
}

func (t *transaction) close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.gone != nil {
		return nil
	}
	t.gone = lost("it was closed")
	return t.conn.close()
}

const (
	// statementSavepoint is set before each statement.
	statementSavepoint = "SAVEPOINT snapfs_statement"
	undoStatement      = "ROLLBACK TO " + statementSavepoint + "; RELEASE " + statementSavepoint
)

// attempt calls fn, and takes back what it did unless it asks to keep that.
func (t *transaction) attempt(fn func() (keep bool, err error)) error {
	first := len(t.changes) == 0
	begin, undo := statementSavepoint, undoStatement
	if first {
		begin, undo = "BEGIN; "+statementSavepoint, "ROLLBACK"
	}
	if err := t.must(t.conn.control(begin)); err != nil {
		return err
	}
	keep, failure := fn()
	if !t.conn.inTransaction() {
		if first && failure != nil && t.conn.ping() == nil {
			return failure
		}
		return t.lose(lost(errors.Join(errors.New("the database ended its transaction"), failure).Error()))
	}
	if keep && failure == nil {
		return t.must(t.conn.control("RELEASE " + statementSavepoint))
	}
	return cmp.Or(t.must(t.conn.control(undo)), failure)
}

func (t *transaction) run(ctx context.Context, s statement, readOnly bool) (out result, err error) {
	if err := s.vet(); err != nil {
		return out, err
	}
	held := t.held
	err = t.attempt(func() (bool, error) {
		if out, err = t.conn.run(ctx, s, readOnly); err != nil || !out.changed {
			return false, err
		}
		if readOnly {
			return false, notAQuery()
		}
		held, err = t.conn.holdings(ctx)
		return true, err
	})
	if err == nil {
		t.held = held
	} else if t.gone == nil {
		_ = t.conn.freeAllBut(t.held) // err says more, and a restore or a rollback tries again
	}
	return out, err
}

func notAQuery() error {
	return api.Errorf(api.ErrInvalid, "only a query can be read, and this would change something\nRun it with Write, or \"snapfs sql\".")
}

func (t *transaction) diff() (strategy.DiffView, error) {
	if err := t.must(t.conn.ping()); err != nil {
		return strategy.DiffView{}, err
	}
	return strategy.DiffView{Changes: append([]strategy.Change{}, t.changes...)}, nil
}

func (t *transaction) commit(ctx context.Context) (strategy.DiffView, error) {
	view, err := t.diff()
	if err != nil || len(t.changes) == 0 {
		return view, err
	}
	if err := t.attempt(func() (bool, error) { return false, t.conn.rehearse(ctx) }); err != nil {
		return strategy.DiffView{}, err
	}
	switch err = t.conn.control("COMMIT"); {
	case err == nil:
		t.changes, t.marks = nil, []mark{newMark(0, t.held)}
		return view, t.must(t.conn.reset(nil))
	case t.conn.inTransaction():
	case t.conn.ping() == nil:
		err = t.lose(lost("the database refused the commit: " + err.Error()))
	default:
		err = t.lose(api.Errorf(api.ErrLost,
			"the sandbox is lost: its connection broke during the commit: %v\nLook in the database to see whether it landed. "+startAgain, err))
	}
	return strategy.DiffView{}, err
}

// rollback ends the transaction, and leaves the session as a new one.
func (t *transaction) rollback(ctx context.Context) error {
	if err := t.restoreBase(ctx); err != nil {
		return err
	}
	t.held, t.marks[0].held = nil, nil
	return t.must(t.conn.resetSession())
}

func (t *transaction) restoreBase(ctx context.Context) error {
	if len(t.changes) == 0 {
		return nil
	}
	t.changes, t.marks = nil, t.marks[:1]
	return t.goBack(ctx, "ROLLBACK")
}

func (t *transaction) checkpoint() (string, error) {
	if last := t.marks[len(t.marks)-1]; last.changes == len(t.changes) {
		return last.id, nil
	}
	m := newMark(len(t.changes), t.held)
	t.marks = append(t.marks, m)
	return m.id, t.must(t.conn.control("SAVEPOINT " + m.id))
}

func (t *transaction) restore(ctx context.Context, id string) error {
	i := slices.IndexFunc(t.marks, func(m mark) bool { return m.id == id })
	switch i {
	case -1:
		// Running the statements again could give other rows, so it would not be that state.
		return api.Errorf(api.ErrNotFound,
			"the transaction no longer has that checkpoint: it can only go back, and no further than its last commit\nRun the statements again; \"snapfs diff base REV\" lists them.")
	case 0:
		return t.restoreBase(ctx)
	}
	t.changes, t.marks = t.changes[:t.marks[i].changes], t.marks[:i+1]
	return t.goBack(ctx, "ROLLBACK TO SAVEPOINT "+id)
}

// goBack runs the rollback that leaves only t.changes, and returns to the last of t.marks.
func (t *transaction) goBack(ctx context.Context, rollback string) error {
	if err := t.must(t.conn.control(rollback)); err != nil {
		return err
	}
	if err := t.must(t.conn.reset(t.changes)); err != nil {
		return err
	}
	t.held = t.marks[len(t.marks)-1].held
	if err := t.conn.freeAllBut(t.held); err != nil {
		notify.Notef(ctx, "warning: locks that the undone statements took may still be held: %v", err)
	}
	return nil
}
