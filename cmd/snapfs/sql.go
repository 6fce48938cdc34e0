package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

func sqlCommand(c *cli) *cobra.Command {
	var req api.SQLRequest
	cmd := &cobra.Command{
		Use:   "sql STATEMENT",
		Short: "Run a statement in a database sandbox, as one step",
		Long: `Run one statement in a database sandbox and print its rows. With - it is read
from standard input. Nobody else sees its changes until "snapfs commit".`,
		Example: `  snapfs mount sqlite:shop.db
  snapfs sql -s shop 'DELETE FROM orders WHERE total = 0'`,
		Args: arguments(1, 1),
		RunE: c.action(func(ctx context.Context, args []string) error {
			if req.Target, req.Statement = c.target, args[0]; req.Statement == "-" {
				text, err := io.ReadAll(os.Stdin)
				if err != nil {
					return err
				}
				req.Statement = string(text)
			}
			if !utf8.ValidString(req.Statement) { // JSON would change it on the way
				return usagef("the statement is not UTF-8")
			}
			result, err := client.Do(ctx, c.client, api.Call[api.SQLRequest, exactRows](api.CallSQL), req)
			if err != nil {
				return err
			}
			err = c.print(result, func(p *render.Printer) { p.Rows(api.Rows(result)) })
			c.hint("step %d: %s affected", result.Step, phrase.Count(int(result.RowsAffected), "row"))
			return err
		}),
	}
	cmd.Flags().StringVarP(&req.Message, "message", "m", "", "`TEXT` that describes the step")
	return cmd
}

// exactRows keeps numbers as they were written: a float would round a large id.
type exactRows api.Rows

func (r *exactRows) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode((*api.Rows)(r))
}
