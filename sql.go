package snapfs

import (
	"context"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// SQLOptions describe a statement's step.
type SQLOptions struct {
	Message string
}

// Rows is the result of a statement.
type Rows struct {
	Columns []string
	// Rows holds nils, booleans, numbers and strings.
	Rows         [][]any
	RowsAffected int64
	// Step is the number of the checkpoint that the statement left.
	Step int
}

// SQL runs a statement or a query in a database sandbox. It is recorded as one
// step, even if it fails. In any other sandbox it is [ErrUnsupported].
func (s *Sandbox) SQL(ctx context.Context, statement string, opts SQLOptions) (Rows, error) {
	rows, err := s.store.engine.SQL(ctx, api.SQLRequest{Target: s.target, Statement: statement, Message: opts.Message})
	return Rows{Columns: rows.Columns, Rows: rows.Rows, RowsAffected: rows.RowsAffected, Step: rows.Step}, err
}
