package engine

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/gc"
	"github.com/snapfs-go/snapfs/internal/engine/history"
	"github.com/snapfs-go/snapfs/internal/engine/notes"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Notes has the calls on what is kept beside a sandbox's history.
type Notes struct{ e *Engine }

// Notes returns the calls on comments, marks and later tags.
func (e *Engine) Notes() Notes { return Notes{e} }

// Comments lists the open comments, oldest first.
func (n Notes) Comments(ctx context.Context, t api.Target) ([]api.Comment, error) {
	return reading(ctx, n.e, "list the comments", t, func(ctx context.Context, s *sandbox) ([]api.Comment, error) {
		s.noteAgent(ctx, t)
		return s.notes.Comments()
	})
}

// Comment leaves a remark for the sandbox's agent.
func (n Notes) Comment(ctx context.Context, req api.CommentRequest) (api.Comment, error) {
	verb := "comment on " + phrase.Quote(string(req.Path))
	return reading(ctx, n.e, verb, req.Target, func(ctx context.Context, s *sandbox) (api.Comment, error) {
		c, err := draftComment(ctx, s, req)
		if err != nil {
			return api.Comment{}, err
		}
		if c, err = s.notes.AddComment(c); err != nil {
			return api.Comment{}, err
		}
		s.events.Announce(api.EventComments)
		s.noteAgent(ctx, req.Target)
		return c, nil
	})
}

// maxQuotedFile is the size of the largest file whose lines can be commented on.
const maxQuotedFile = 16 << 20

// draftComment finds the file and the lines that a request is about.
func draftComment(ctx context.Context, s *sandbox, req api.CommentRequest) (api.Comment, error) {
	c := api.Comment{Text: req.Text}
	file, err := findCommented(ctx, s, req, &c)
	if match := lineSuffix().FindStringSubmatch(string(req.Path)); err == nil && !file.Visible() && req.Qualified && match != nil {
		req.Path = req.Path[:len(req.Path)-len(match[0])]
		// A number that is out of range becomes the largest, which no file reaches.
		req.Line, _ = strconv.Atoi(match[1])
		req.EndLine, _ = strconv.Atoi(cmp.Or(match[2], match[1]))
		if req.Line == 0 {
			return c, api.Errorf(api.ErrInvalid, "lines count from 1")
		}
		file, err = findCommented(ctx, s, req, &c)
	}
	last := cmp.Or(req.EndLine, req.Line)
	switch {
	case err != nil:
		return c, err
	case !file.Visible():
		return c, api.Errorf(api.ErrNotFound, "there is no such file in the sandbox %s", s.name)
	case req.Line == 0 && last == 0:
		return c, nil
	case req.Line < 1 || last < req.Line:
		return c, api.Errorf(api.ErrInvalid, "lines count from 1, and a range cannot end before it begins")
	}
	c.Line = req.Line
	if last > req.Line {
		c.EndLine = last
	}
	content, err := contentToQuote(s.rec.Trees, file)
	if err != nil {
		return c, err
	}
	c.Quote, err = notes.Quote(content, req.Line, last)
	return c, err
}

// lineSuffix matches the end of PATH:LINE and PATH:LINE-END.
func lineSuffix() *regexp.Regexp { return regexp.MustCompile(`:(\d+)(?:-(\d+))?$`) }

// findCommented looks up the file of a request, and sets the path and the revision of c.
// The entry is absent if there is no such file.
func findCommented(ctx context.Context, s *sandbox, req api.CommentRequest, c *api.Comment) (file snapshot.Entry, err error) {
	path, err := s.paths.one(req.Cwd, req.Path)
	if err != nil {
		return file, err
	}
	revs := []string{req.Rev}
	if req.Rev == "" {
		revs = append(revs, history.BaseRev) // The file may have been deleted.
	}
	for _, rev := range revs {
		tree, err := s.filesAt(ctx, rev)
		if err != nil {
			return file, err
		}
		c.Path, c.Rev = api.Text(cmp.Or(path, ".")), rev
		if file, err = s.rec.Trees.Find(tree, path); err != nil || file.Visible() {
			return file, err
		}
	}
	return file, nil
}

// contentToQuote returns the text of a file as a diff shows it.
func contentToQuote(trees *snapshot.Store, file snapshot.Entry) ([]byte, error) {
	switch {
	case file.Type == snapshot.TypeSymlink:
		return []byte(file.Target), nil
	case file.Type != snapshot.TypeFile:
		return nil, api.Errorf(api.ErrUnsupported, "it is not a regular file\nLeave out the line.")
	case file.Size > maxQuotedFile:
		return nil, api.Errorf(api.ErrUnsupported, "it is larger than %d MiB\nLeave out the line.", maxQuotedFile>>20)
	}
	return trees.ReadFile(file)
}

// Withdraw closes comments before they reach the agent.
func (n Notes) Withdraw(ctx context.Context, req api.WithdrawRequest) ([]api.Comment, error) {
	return reading(ctx, n.e, "withdraw", req.Target, func(_ context.Context, s *sandbox) ([]api.Comment, error) {
		closed, err := s.notes.Withdraw(req.IDs)
		if err != nil {
			return nil, err
		}
		s.events.Announce(api.EventComments)
		return closed, nil
	})
}

// Marks changes and returns the marks of a sandbox's review.
func (n Notes) Marks(ctx context.Context, req api.MarksRequest) (api.Marks, error) {
	return reading(ctx, n.e, "use the marks", req.Target, func(_ context.Context, s *sandbox) (api.Marks, error) {
		marks, err := s.notes.Marks(req)
		if err == nil && req.Changes() {
			s.events.Announce(api.EventMarks)
		}
		return marks, err
	})
}

// Tag gives a checkpoint that exists a further name.
func (n Notes) Tag(ctx context.Context, req api.TagRequest) (api.Checkpoint, error) {
	// The sandbox's lock keeps the checkpoint from being pruned, and the name from being taken.
	return changing(ctx, n.e, "tag", req.Target, func(ctx context.Context, s *sandbox) (out api.Checkpoint, err error) {
		if err := s.history.CheckNewTag(req.Name); err != nil {
			return out, err
		}
		c, err := checkpointToTag(ctx, s, req.Rev)
		if err != nil {
			return out, err
		}
		// The tag must not reach the disk before its checkpoint has.
		if err := n.e.store.Sync(); err != nil {
			return out, err
		}
		if err := s.notes.AddTag(req.Name, c); err != nil {
			return out, err
		}
		s.events.AnnounceAt(api.EventTag, c.Number)
		return s.history.Describe(c), nil
	})
}

func checkpointToTag(ctx context.Context, s *sandbox, rev string) (*snapshot.Checkpoint, error) {
	if rev == history.BaseRev {
		return nil, api.Errorf(api.ErrInvalid, "the base is not a checkpoint\nGive a number or a tag; \"snapfs log\" lists them.")
	}
	if rev != "" {
		at, err := s.history.Revision(rev)
		return at.Checkpoint, err
	}
	head := s.rec.Head()
	present, err := s.work.Present(ctx)
	if err != nil {
		return nil, err
	}
	unsaved, err := changeset.Differs(ctx, s.rec.Trees, head.Tree, present, nil)
	if unsaved {
		notify.Notef(ctx, "checkpoint %d lacks the changes since; \"snapfs checkpoint --tag NAME\" would hold them too", head.Number)
	}
	return head, err
}

// loadTags reads a sandbox's later tags. A failure is kept for status to report.
func loadTags(s *sandbox) {
	s.tagsErr = s.notes.LoadTags(func(tree snapshot.Entry) bool {
		return gc.CheckTree(context.Background(), s.e.store, s.e.trees, tree) == nil
	})
}

// deliverComments adds open comments to the notice that goes with an agent's prompt.
func deliverComments(s *sandbox, notice string, late func() bool) (string, error) {
	notice, delivered, err := s.notes.Deliver(notice, late)
	if delivered > 0 {
		s.events.Announce(api.EventComments)
	}
	return notice, err
}

// sweepNotes deletes the notes of sandboxes that no longer exist.
func sweepNotes(e *Engine) {
	if e.store.Doubt() != nil {
		return // A sandbox that seems to be gone may come back with a repair.
	}
	all := e.sandboxes.all()
	err := notes.Sweep(e.dir, func(id string) bool {
		name, _, _ := strings.Cut(id, record.IDMark)
		// The id of a sandbox that cannot be read is not known.
		return !slices.ContainsFunc(all, func(s *sandbox) bool { return s.name == name && (s.unreadable != nil || s.rec.ID() == id) })
	})
	if err != nil {
		e.opts.Log.Error("cannot delete the notes of removed sandboxes", "error", err)
	}
}
