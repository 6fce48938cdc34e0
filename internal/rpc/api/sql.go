package api

// CallSQL runs a statement in a database sandbox.
const CallSQL Call[SQLRequest, Rows] = "sql"

// SQLRequest runs one statement in a database sandbox, as a step.
type SQLRequest struct {
	Target
	Statement string `json:"statement"`
	Message   string `json:"message,omitempty"`
}

// Rows is the result of a statement.
type Rows struct {
	Columns []string `json:"columns"`
	// Rows holds nulls, booleans, numbers and strings.
	Rows         [][]any `json:"rows"`
	RowsAffected int64   `json:"rows_affected"`
	// Step is the number of the checkpoint that the statement left.
	Step int `json:"step,omitempty"`
}
