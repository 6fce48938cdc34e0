package server

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

const (
	// maxRequest leaves room for the longest command line, escaped.
	maxRequest   = 16 << 20
	outputBuffer = 64 << 10
)

// call is one request being answered.
type call struct {
	w       http.ResponseWriter
	r       *http.Request
	reply   reply
	leaving context.Context // ends when the server begins to close
	// translate must see a pointer to the request before anything is done.
	translate func(req any) error
}

// A handler ends the reply with a result, or returns an error.
type handler func(context.Context, *call) error

type route struct {
	name    string
	handler handler
}

// plain serves a call with a JSON request and a JSON result.
func plain[Request, Result any](name api.Call[Request, Result], do func(context.Context, Request) (Result, error)) route {
	return decoding(name, func(ctx context.Context, c *call, req Request) error {
		result, err := do(ctx, req)
		if err == nil {
			c.reply.succeed(result, false)
		}
		return err
	})
}

// download serves a call that yields raw content.
func download[Request, Result any](name api.Call[Request, Result], do func(context.Context, Request, io.Writer) (Result, error)) route {
	return decoding(name, func(ctx context.Context, c *call, req Request) error {
		out := bufio.NewWriterSize(c.reply, outputBuffer)
		result, err := do(ctx, req, out)
		if err == nil {
			err = out.Flush()
		}
		if err == nil {
			c.reply.succeed(result, true)
		}
		return err
	})
}

// upload serves a call whose body is a file's content, and whose query names it.
func upload[Result any](name api.Call[api.FileRequest, Result], do func(context.Context, api.FileRequest, io.Reader) (Result, error)) route {
	return route{string(name), func(ctx context.Context, c *call) error {
		req, err := fileInQuery(c.r.URL.RawQuery)
		if err != nil {
			return err
		}
		if err := c.translate(&req); err != nil {
			return err
		}
		// Otherwise an early note would end the body.
		if err := http.NewResponseController(c.w).EnableFullDuplex(); err != nil {
			return err
		}
		if c.r.Header.Get("Expect") != "" {
			c.w.WriteHeader(http.StatusContinue)
		}
		result, err := do(ctx, req, c.r.Body)
		if err == nil {
			c.reply.succeed(result, false)
		}
		return err
	}}
}

// decoding reads the whole request before anything is done, which the client's
// retries rely on. An empty body is an empty object.
func decoding[Request, Result any](name api.Call[Request, Result], serve func(context.Context, *call, Request) error) route {
	return route{string(name), func(ctx context.Context, c *call) error {
		body, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, maxRequest))
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			c.reply.fail(http.StatusRequestEntityTooLarge, api.Errorf(api.ErrInvalid, "the request is larger than the limit of %d MiB", maxRequest>>20))
			return nil
		} else if err != nil {
			return api.Errorf(api.ErrInvalid, "cannot read the request: %w", err)
		}
		var req Request
		if err := decode(body, &req); err != nil {
			return err
		}
		if err := c.translate(&req); err != nil {
			return err
		}
		return serve(ctx, c, req)
	}}
}

// decode refuses an unknown field, since to ignore one such as a dry run's
// would do what the caller did not ask for.
func decode(body []byte, req any) error {
	if len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	strict := json.NewDecoder(bytes.NewReader(body))
	strict.DisallowUnknownFields()
	strictErr := strict.Decode(req)
	if strictErr == nil && len(bytes.TrimSpace(body[strict.InputOffset():])) == 0 {
		return nil
	}
	if err := json.Unmarshal(body, req); err != nil {
		return api.Errorf(api.ErrInvalid, "the request is malformed: %w", err)
	}
	return api.Errorf(api.ErrInvalid, "the daemon does not understand the request: %w\n%s", strictErr, olderDaemon)
}

func fileInQuery(raw string) (api.FileRequest, error) {
	var req api.FileRequest
	query, err := url.ParseQuery(raw)
	if err != nil {
		return req, api.Errorf(api.ErrInvalid, "the query is malformed: %w", err)
	}
	for key := range query {
		switch value := query.Get(key); key {
		case "sandbox":
			req.Sandbox = value
		case "cwd":
			req.Cwd = api.Text(value)
		case "path":
			req.Path = api.Text(value)
		default:
			return req, api.Errorf(api.ErrInvalid, "the daemon does not understand the parameter %s\n%s", phrase.Quote(key), olderDaemon)
		}
	}
	return req, nil
}
