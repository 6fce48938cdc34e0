package gc

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/advice"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Check looks for damage in the packs and in all that the sandboxes need, after
// a repair if req asks for one. The caller holds a pin.
func (c *Collector) Check(ctx context.Context, req api.CheckRequest) (out api.Checked, err error) {
	if req.Repair {
		r := &repairer{Config: c.cfg}
		if err := r.repair(ctx); err != nil {
			return out, err
		}
		out.Repairs = r.done
	}
	// A repair has just read all the data.
	problems, err := c.cfg.Store.Check(ctx, req.ReadData && !req.Repair)
	if err != nil {
		return out, err
	}
	out.Problems = []api.Problem{}
	for _, p := range problems {
		out.Problems = append(out.Problems, api.Problem{Text: p.String()})
	}
	t := newTracer(ctx, c.cfg.Trees, requireIn(c.cfg.Store))
	for _, s := range c.cfg.Sandboxes() {
		losses, err := findLosses(t, s)
		if err != nil {
			return out, err
		}
		out.Problems = append(out.Problems, losses...)
		out.Sandboxes++
		if s.Unreadable() == nil {
			out.Checkpoints += s.Record().Head().Number + 1
		}
		if req.Repair && len(losses) > 0 {
			noteWaysOut(ctx, s, losses)
		}
	}
	return out, nil
}

// findLosses says which of a sandbox's checkpoints and paths need an object that
// is known to be lost.
func findLosses(t *tracer, s Sandbox) (problems []api.Problem, err error) {
	rec := s.Record()
	if err := s.Unreadable(); err != nil {
		return []api.Problem{{Text: "its record cannot be read: " + err.Error(), Sandbox: rec.Name}}, nil
	}
	if h, ok := rec.Store.Ref(record.Refs + rec.Name); ok {
		if err := requireIn(rec.Store)(h); err != nil {
			problems = append(problems, api.Problem{Text: "its record: " + err.Error(), Sandbox: rec.Name})
		}
	}
	// A loss is reported for each sandbox, even if they share their history.
	clear(t.seen)
	index := map[[2]string]int{}
	t.failed = func(path string, err error) error {
		key := [2]string{path, err.Error()}
		if _, ok := index[key]; !ok {
			index[key] = len(problems)
			problems = append(problems, api.Problem{Text: err.Error(), Sandbox: rec.Name, Path: api.Text(path)})
		}
		if p := &problems[index[key]]; t.number == notInHistory {
			p.Present = true
		} else {
			p.Checkpoints = append(p.Checkpoints, t.number)
		}
		return nil
	}
	err = t.state(rec.State())
	for i := range problems {
		slices.Sort(problems[i].Checkpoints)
		problems[i].Checkpoints = slices.Compact(problems[i].Checkpoints)
	}
	return problems, err
}

// noteWaysOut says what can be done about damage that no repair can mend.
func noteWaysOut(ctx context.Context, s Sandbox, problems []api.Problem) {
	name := s.Record().Name
	ctx = notify.Rewording(ctx, advice.Scope{Sandbox: name}.Complete)
	if s.Unreadable() != nil {
		notify.Notef(ctx, `%s cannot be brought back; "snapfs rm --force -s %[1]s" drops it`, name)
		return
	}
	var ways []string
	if slices.ContainsFunc(problems, func(p api.Problem) bool { return p.Present }) {
		ways = append(ways, `write or delete the damaged files, or put others there with "snapfs restore REV [PATH]"`)
	}
	ways = append(ways,
		`"snapfs gc --older-than AGE" gives up the files of old checkpoints, damaged ones too`,
		`"snapfs fork NAME [--at REV]" goes on from a sound state without this history, and "snapfs rm" then drops it`)
	notify.Notef(ctx, "the rest of %s can be used as it is. To be rid of the damage:%s", name, phrase.List(ways))
}

// repairer mends a store, and keeps a sentence for each thing that it did.
type repairer struct {
	Config
	done []string
}

func (r *repairer) did(format string, args ...any) {
	r.done = append(r.done, fmt.Sprintf(format, args...))
}

func (r *repairer) repair(ctx context.Context) error {
	doubted := r.Store.Doubt() != nil
	repaired, err := r.Store.Repair(ctx)
	if err != nil {
		return err
	}
	if repaired.Indexes > 0 {
		r.did("rebuilt the index of %s", phrase.Count(repaired.Indexes, "pack"))
	}
	if repaired.Packs > 0 {
		r.did("salvaged what was sound in %s, and dropped %s",
			phrase.Count(repaired.Packs, "pack"), phrase.Count(len(repaired.Lost), "object"))
	}
	restored, err := record.RestoreFromSpares(r.Store)
	if err != nil {
		return err
	}
	if restored > 0 {
		r.did("took %s from a spare copy", phrase.Count(restored, "record"))
	}
	if doubted {
		r.did("accepted the log as it is; look at each sandbox, since its latest changes may be missing")
	}
	var stalled []Sandbox
	for _, s := range r.Sandboxes() {
		if s.Unreadable() != nil {
			if s = s.Reload(ctx); s.Unreadable() != nil {
				continue
			}
			stalled = append(stalled, s)
		} else if doubted || s.Record().State().Landing != nil {
			// An interrupted landing may have been waiting for a lost object.
			stalled = append(stalled, s)
		}
		if err := r.repairSandbox(ctx, s); err != nil {
			return err
		}
	}
	if err := r.Store.SyncUrgently(); err != nil {
		return err
	}
	for _, s := range stalled {
		s.Revive(ctx)
	}
	return nil
}

// repairSandbox takes what s has lost from the real directories that may have it.
func (r *repairer) repairSandbox(ctx context.Context, s Sandbox) error {
	rec := s.Record()
	t := newTracer(ctx, r.Trees, requireIn(r.Store))
	losses, err := findLosses(t, s)
	if err != nil {
		return err
	}
	for _, dir := range []string{rec.Source(), s.OwnDir()} {
		if len(losses) == 0 || !filepath.IsAbs(dir) || s.HasLedger() {
			continue
		}
		// Objects are named by their content, so storing all that is there puts
		// back what is lost, wherever it has moved to.
		options := snapshot.ImportOptions{Skip: r.Dirs.Skip(dir, rec.State().Filter)}
		if dir == rec.Source() && rec.State().OwnGit {
			if layout, err := r.Dirs.LocateGit(rec.State().Setup); err == nil {
				options.GitDir = layout.Repository
			}
		}
		if _, err := r.Trees.Import(ctx, dir, options); err != nil {
			notify.Notef(ctx, "warning: %v", err)
		}
		before := len(losses)
		if losses, err = findLosses(t, s); err != nil {
			return err
		}
		if found := before - len(losses); found > 0 {
			r.did("took the data of %s of %s from %s", phrase.Count(found, "path"), rec.Name, phrase.Quote(dir))
		}
	}
	if len(losses) == 0 && !rec.State().LossAccepted {
		return nil
	}
	// This also writes again a record that was lost together with its spare.
	return rec.Update(func(st *record.State) { st.LossAccepted = len(losses) > 0 })
}
