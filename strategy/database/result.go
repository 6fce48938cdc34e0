package database

import (
	"encoding/hex"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// maxResult bounds the bytes of one statement's rows, which are held in memory.
const maxResult = 8 << 20

type result struct {
	api.Rows
	// changed says that the statement is no mere query.
	changed bool
	// rowsChanged counts all the rows that it changed, in any table and by any
	// route. RowsAffected is the database's own figure, for the table it names.
	rowsChanged int64
	size        int
}

func newResult() result { return result{Rows: api.Rows{Columns: []string{}, Rows: [][]any{}}} }

func (r *result) add(row []any) error {
	const perValue = 8
	for _, value := range row {
		text, _ := value.(string)
		r.size += len(text) + perValue
	}
	if r.size > maxResult {
		return api.Errorf(api.ErrInvalid, "the statement's rows take more than %d MiB, so it was taken back\nAsk for fewer, with LIMIT.", maxResult>>20)
	}
	r.Rows.Rows = append(r.Rows.Rows, row)
	return nil
}

// These spell the values that JSON lacks.

func blobValue(b []byte) string { return `\x` + hex.EncodeToString(b) }

func textValue(b []byte) string {
	if !utf8.Valid(b) {
		return blobValue(b)
	}
	return string(b)
}

func floatValue(f float64) any {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return strconv.FormatFloat(f, 'g', -1, 64)
	}
	return f
}
