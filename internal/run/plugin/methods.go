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

// Create implements [strategy.Strategy].
func (p *Plugin) Create(ctx context.Context, resourceID, source string) (ref strategy.SandboxRef, err error) {
	args := params{"resource_id": rawtext.Text(resourceID), "source": rawtext.Text(source)}
	err = p.call(ctx, "create", args, func(raw json.RawMessage) (err error) {
		ref, err = parseRef(raw, resourceID, source)
		return err
	})
	return ref, err
}

// Read implements [strategy.Strategy].
func (p *Plugin) Read(ctx context.Context, ref strategy.SandboxRef, path string) ([]byte, error) {
	if err := checkInside(ref, path); err != nil {
		return nil, err
	}
	var result struct {
		Content *string `json:"content"`
	}
	var content []byte
	err := p.call(ctx, "read", params{"ref": toWire(ref), "path": rawtext.Text(path)}, func(raw json.RawMessage) (err error) {
		if err := decode(raw, &result); err != nil {
			return err
		}
		if result.Content == nil {
			return errors.New("it has no content")
		}
		content, err = base64.StdEncoding.DecodeString(*result.Content)
		return err
	})
	if err != nil {
		return nil, err
	}
	return content, nil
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
	err = p.call(ctx, "write", args, func(raw json.RawMessage) (err error) {
		change, err = parseChange(raw, ref)
		return err
	})
	return change, err
}

// Diff implements [strategy.Strategy].
func (p *Plugin) Diff(ctx context.Context, ref strategy.SandboxRef) (strategy.DiffView, error) {
	return p.changes(ctx, "diff", ref)
}

// Commit implements [strategy.Strategy].
func (p *Plugin) Commit(ctx context.Context, ref strategy.SandboxRef) (strategy.DiffView, error) {
	return p.changes(ctx, "commit", ref)
}

func (p *Plugin) changes(ctx context.Context, method string, ref strategy.SandboxRef) (view strategy.DiffView, err error) {
	err = p.call(ctx, method, params{"ref": toWire(ref)}, func(raw json.RawMessage) (err error) {
		view, err = parseDiff(raw, ref)
		return err
	})
	return view, err
}

// Rollback implements [strategy.Strategy].
func (p *Plugin) Rollback(ctx context.Context, ref strategy.SandboxRef) error {
	return p.call(ctx, "rollback", params{"ref": toWire(ref)}, anyResult)
}

// Checkpoint implements [strategy.Strategy].
func (p *Plugin) Checkpoint(ctx context.Context, ref strategy.SandboxRef) (string, error) {
	var result struct {
		ID string `json:"id"`
	}
	err := p.call(ctx, "checkpoint", params{"ref": toWire(ref)}, func(raw json.RawMessage) error {
		if err := decode(raw, &result); err != nil {
			return err
		}
		return checkID(result.ID)
	})
	if err != nil {
		return "", err
	}
	return result.ID, nil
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
