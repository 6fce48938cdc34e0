package plugin

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

const (
	// maxContent is the most that one read or write carries.
	maxContent = 64 << 20
	// maxLine leaves room for that much in base64.
	maxLine = 96 << 20
	// maxMessage is how much of a plugin's own words goes into an error.
	maxMessage = 2 << 10

	methodNotFound = -32601
)

var errGone = errors.New("the process closed its streams")

type params map[string]any

// remoteError is a JSON-RPC error response. The process stays usable after one.
type remoteError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    any    `json:"data"`
}

func (e *remoteError) Error() string {
	return printable(cmp.Or(e.Message[:min(len(e.Message), maxMessage)], "it gave no reason"))
}

func (e *remoteError) kind() api.Kind {
	data, _ := e.Data.(map[string]any)
	name, _ := data["kind"].(string)
	switch kind := api.Kind(name); kind {
	case api.ErrInvalid, api.ErrNotFound, api.ErrExists, api.ErrConflict, api.ErrUnavailable, api.ErrUnsupported, api.ErrLost, api.ErrNoSpace:
		return kind
	}
	if e.Code == methodNotFound {
		return api.ErrUnsupported
	}
	return api.ErrFailed
}

// request makes one round trip. After any error but a [remoteError], the
// process is of no further use.
func (p *process) request(ctx context.Context, method string, args params) (json.RawMessage, error) {
	p.lastID++
	line, err := json.Marshal(params{"jsonrpc": "2.0", "id": p.lastID, "method": method, "params": args})
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { p.unblock(time.Now()) })
	// If the write fails, what the process said before it went is still of use.
	_, _ = p.stdin.Write(append(line, '\n'))
	line, err = readLine(p.lines)
	if !stop() {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return parseResponse(line, p.lastID)
}

// readLine returns the next line that is not blank.
func readLine(r *bufio.Reader) ([]byte, error) {
	var line []byte
	for {
		part, err := r.ReadSlice('\n')
		if len(line)+len(part) > maxLine {
			return nil, fmt.Errorf("a line is longer than %d MiB", maxLine>>20)
		}
		line = append(line, part...)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil:
			return nil, errGone
		case blank(line):
			line = line[:0]
		default:
			return line, nil
		}
	}
}

func parseResponse(line []byte, id int64) (json.RawMessage, error) {
	var r struct {
		Version string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Result  json.RawMessage `json:"result"`
		Error   *remoteError    `json:"error"`
	}
	switch err := json.Unmarshal(line, &r); {
	case err != nil || r.Version != "2.0":
		return nil, fmt.Errorf("%s is not a JSON-RPC 2.0 response (logs belong on standard error)", excerpt(line))
	case string(r.ID) != strconv.FormatInt(id, 10):
		return nil, fmt.Errorf("its id is %s, not %d", excerpt(r.ID), id)
	case r.Error != nil:
		return nil, r.Error
	case r.Result == nil:
		return nil, errors.New("it has neither a result nor an error")
	}
	return r.Result, nil
}

// decode reads a result that must not be null.
func decode(raw json.RawMessage, into any) error {
	if string(raw) == "null" {
		return errors.New("the result is null")
	}
	err := json.Unmarshal(raw, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s has the wrong type in %s", cmp.Or(wrong.Field, "a value"), excerpt(raw))
	}
	return err
}

func blank(b []byte) bool { return len(bytes.TrimSpace(b)) == 0 }

func excerpt[T ~string | ~[]byte](text T) string {
	const most = 120
	if len(text) > most {
		return strconv.Quote(string(text[:most])) + "..."
	}
	return strconv.Quote(strings.TrimSuffix(string(text), "\n"))
}

// printable indents a plugin's words, and keeps them from acting on a terminal.
func printable(text string) string {
	return strings.ReplaceAll(strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, strings.TrimSpace(text)), "\n", "\n  ")
}
