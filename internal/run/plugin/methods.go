package plugin

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"path"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/strategy"
)

var _ strategy.Strategy = (*Plugin)(nil)

// ask makes a call whose result parse reads. If parse fails, the plugin has
// broken the protocol.
func ask[T any](ctx context.Context, p *Plugin, method string, args params, parse func(json.RawMessage) (T, error)) (result T, err error) {
	err = p.call(ctx, method, args, func(raw json.RawMessage) (err error) {
		result, err = parse(raw)
		return err
	})
	return result, err
}

// Create implements [strategy.Strategy].
func (p *Plugin) Create(ctx context.Context, resourceID, source string) (strategy.SandboxRef, error) {
	args := params{"resource_id": rawtext.Text(resourceID), "source": rawtext.Text(source)}
	return ask(ctx, p, "create", args, func(raw json.RawMessage) (strategy.SandboxRef, error) { return parseRef(raw, resourceID, source) })
}

// Read implements [strategy.Strategy].
func (p *Plugin) Read(ctx context.Context, ref strategy.SandboxRef, path string) ([]byte, error) {
	if err := checkInside(ref, path); err != nil {
		return nil, err
	}
	return ask(ctx, p, "read", params{"ref": toWire(ref), "path": rawtext.Text(path)}, func(raw json.RawMessage) ([]byte, error) {
		var result struct {
			Content *string `json:"content"`
		}
		if err := decode(raw, &result); err != nil {
			return nil, err
		}
		if result.Content == nil {
			return nil, errors.New("it has no content")
		}
		return base64.StdEncoding.DecodeString(*result.Content)
	})
}

// Write implements [strategy.Strategy].
func (p *Plugin) Write(ctx context.Context, ref strategy.SandboxRef, path string, content []byte) (change strategy.Change, err error) {
	if err := checkInside(ref, path); err != nil {
		return change, err
	}
	if len(content) > maxContent {
		return change, api.Errorf(api.ErrInvalid, "cannot write %s: a plugin takes at most %d MiB at once\nWrite it in the sandbox's directory instead.",
			phrase.Quote(path), maxContent>>20)
	}
	args := params{"ref": toWire(ref), "path": rawtext.Text(path), "content": base64.StdEncoding.EncodeToString(content)}
	return ask(ctx, p, "write", args, func(raw json.RawMessage) (strategy.Change, error) { return parseChange(raw, ref) })
}

// Diff implements [strategy.Strategy].
func (p *Plugin) Diff(ctx context.Context, ref strategy.SandboxRef) (strategy.DiffView, error) {
	return p.changes(ctx, "diff", ref)
}

// Commit implements [strategy.Strategy].
func (p *Plugin) Commit(ctx context.Context, ref strategy.SandboxRef) (strategy.DiffView, error) {
	return p.changes(ctx, "commit", ref)
}

func (p *Plugin) changes(ctx context.Context, method string, ref strategy.SandboxRef) (strategy.DiffView, error) {
	return ask(ctx, p, method, params{"ref": toWire(ref)}, func(raw json.RawMessage) (strategy.DiffView, error) { return parseDiff(raw, ref) })
}

// Rollback implements [strategy.Strategy].
func (p *Plugin) Rollback(ctx context.Context, ref strategy.SandboxRef) error {
	return p.call(ctx, "rollback", params{"ref": toWire(ref)}, anyResult)
}

// Checkpoint implements [strategy.Strategy].
func (p *Plugin) Checkpoint(ctx context.Context, ref strategy.SandboxRef) (string, error) {
	return ask(ctx, p, "checkpoint", params{"ref": toWire(ref)}, func(raw json.RawMessage) (string, error) {
		var result struct {
			ID string `json:"id"`
		}
		if err := decode(raw, &result); err != nil {
			return "", err
		}
		return result.ID, checkID(result.ID)
	})
}

// RestoreCheckpoint implements [strategy.Strategy].
func (p *Plugin) RestoreCheckpoint(ctx context.Context, ref strategy.SandboxRef, id string) error {
	return p.call(ctx, "restore_checkpoint", params{"ref": toWire(ref), "id": id}, anyResult)
}

// Cleanup implements [strategy.Strategy].
func (p *Plugin) Cleanup(ctx context.Context, ref strategy.SandboxRef) error {
	return p.call(ctx, "cleanup", params{"ref": toWire(ref)}, anyResult)
}

func anyResult(json.RawMessage) error { return nil }

// checkInside refuses a path that plainly leads out. Only the plugin can know
// about symlinks, and about what addresses a resource that is not a directory.
func checkInside(ref strategy.SandboxRef, name string) error {
	clean := path.Clean(name)
	if clean == ".." || strings.HasPrefix(clean, "../") || ref.Path != "" && (path.IsAbs(name) || strings.ContainsRune(name, 0)) {
		return api.Errorf(api.ErrInvalid, "%s is not inside the sandbox\nGive a path from the sandbox's root.", phrase.Quote(name))
	}
	return nil
}
