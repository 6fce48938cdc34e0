package notes

import (
	"errors"
	"slices"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/snapshot"
)

const tagsFile = "tags.json"

// storedTag is one element of tagsFile.
type storedTag struct {
	Name   string   `json:"name"`
	Number int      `json:"checkpoint"`
	ID     cas.Hash `json:"checkpoint_id"`
}

// AddTag durably tags a checkpoint whose contents are whole. The caller holds the
// sandbox's lock, and has made sure that the name is free.
func (b *Book) AddTag(name string, c *snapshot.Checkpoint) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	stored, err := read[[]storedTag](b.path(tagsFile))
	if err != nil {
		return err
	}
	// A name is free again once a pull has replaced its checkpoint.
	stored = slices.DeleteFunc(stored, func(t storedTag) bool { return t.Name == name })
	if err := b.save(tagsFile, append(stored, storedTag{name, c.Number, c.ID})); err != nil {
		return err
	}
	tags := slices.DeleteFunc(slices.Clone(b.rec.State().LaterTags), func(t record.LaterTag) bool { return t.Name == name })
	b.rec.SetLaterTags(append(tags, record.LaterTag{Name: name, Checkpoint: c, Whole: true}))
	return nil
}

// LoadTags puts the sandbox's later tags into its state, as many as can be read.
//
// The first release does not know of them, and may have freed the contents of a tagged
// checkpoint that is old enough. So whole is asked whether the store still has those.
func (b *Book) LoadTags(whole func(snapshot.Entry) bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	stored, failure := read[[]storedTag](b.path(tagsFile))
	st := b.rec.State()
	var tags []record.LaterTag
	for _, t := range stored {
		if t.Number < 0 || t.Number > st.Head.Number {
			continue
		}
		c, err := b.rec.Trees.Ancestor(st.Head, t.Number)
		failure = errors.Join(failure, err)
		if err != nil || c.ID != t.ID {
			continue
		}
		lost := st.IsPruned(c) && slices.ContainsFunc(c.Trees(), func(tree snapshot.Entry) bool { return !whole(tree) })
		tags = append(tags, record.LaterTag{Name: t.Name, Checkpoint: c, Whole: !lost})
	}
	b.rec.SetLaterTags(tags)
	return failure
}
