package database

import (
	"errors"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// Most builds of SQLite take a name in double quotes for a string if no column
// has it, and existing triggers and views rely on that. In a new statement it
// would turn a mistyped name into a condition that every row meets.

func allowQuotedStrings(db *sqlite3.Conn) error {
	_, inStatements := db.Config(sqlite3.DBCONFIG_DQS_DML, true)
	_, inDefinitions := db.Config(sqlite3.DBCONFIG_DQS_DDL, true)
	return errors.Join(inStatements, inDefinitions)
}

// refuseQuotedStrings compiles s with backticks for its double quotes, since
// those never make a string.
func (c *sqliteConn) refuseQuotedStrings(s statement) error {
	var strict strings.Builder
	copied := 0
	for _, t := range s.tokens {
		if text := s.text[t.start:t.end]; len(text) > 1 && text[0] == '"' {
			name := strings.NewReplacer(`""`, `"`, "`", "``").Replace(text[1 : len(text)-1])
			strict.WriteString(s.text[copied:t.start] + "`" + name + "`")
			copied = t.end
		}
	}
	if copied == 0 {
		return nil
	}
	stmt, _, err := c.db.Prepare(strict.String() + s.text[copied:])
	if err == nil {
		return stmt.Close()
	}
	// Any other failure is reported when s itself is compiled.
	if message := c.explain(err).Error(); strings.HasPrefix(message, "no such column: ") {
		return &dbError{kind: api.ErrFailed, message: message, detail: "Double quotes are for names. A string takes single quotes."}
	}
	return nil
}
