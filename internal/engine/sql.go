package engine

import (
	"context"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// executor is a strategy that runs statements of any kind, queries too. The
// change that it returns has the statement without passwords, even on failure.
type executor interface {
	Execute(ctx context.Context, ref strategy.SandboxRef, statement string) (api.Rows, strategy.Change, error)
}

// SQL runs a statement in a database sandbox as one step, failed or not.
func (e *Engine) SQL(ctx context.Context, req api.SQLRequest) (api.Rows, error) {
	return changing(ctx, e, "run the statement", req.Target, func(ctx context.Context, s *sandbox) (rows api.Rows, err error) {
		impl, _ := e.catalog.implementation(ctx, s.now().setup)
		db, ok := impl.(executor)
		if !ok {
			return rows, api.Errorf(api.ErrUnsupported,
				"%s is not a database sandbox\nMake one with \"snapfs mount sqlite:FILE\" or \"snapfs mount postgres://...\".", s.name)
		}
		if err := s.saveStray(ctx, "a step"); err != nil {
			return rows, err
		}
		var change strategy.Change
		started := time.Now()
		failure := s.delegate().ask(ctx, func(_ strategy.Strategy, ref strategy.SandboxRef) (err error) {
			rows, change, err = db.Execute(ctx, ref, req.Statement)
			return err
		})
		details := snapshot.Step{
			Tool: "sql", Cwd: ".", Command: []api.Text{api.Text(change.Statement)}, Duration: time.Since(started), Environment: "database",
		}
		if failure != nil {
			details.ExitCode = 1
		}
		c, err := s.checkpoint(context.WithoutCancel(ctx), snapshot.KindStep, func(c *snapshot.Checkpoint) { c.Message, c.Step = req.Message, &details })
		if err == nil {
			rows.Step, err = c.Number, e.store.Sync()
		}
		if failure != nil {
			return rows, failure
		}
		return rows, err
	})
}
