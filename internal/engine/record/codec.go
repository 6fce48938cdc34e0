package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/snapshot"
)

const (
	// Refs begins the name of each sandbox's ref.
	Refs = "sandbox/"
	// SpareRefs begins the refs of spare copies. A sandbox depends on two small
	// objects that no source can supply, its record and its head, so each has a spare.
	SpareRefs = "spare/"
	// spareMark ends a spare, because the store would keep equal bytes only once.
	spareMark = "\n"
)

// IsDamage reports whether err says that an object is damaged or missing.
func IsDamage(err error) bool {
	return errors.Is(err, cas.ErrDamaged) || errors.Is(err, cas.ErrNotFound)
}

// PutJSON stores v and points ref at it.
func PutJSON(store *cas.Store, ref string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return store.SetRefTo(ref, data)
}

// GetJSON decodes the object h into v. One that is malformed counts as damaged.
func GetJSON(store *cas.Store, h cas.Hash, v any) error {
	data, err := store.Get(h)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("malformed record %s: %w", h, cas.ErrDamaged)
	}
	return nil
}

// Load reads the record h. With an error it returns as much as it could read.
func Load(store *cas.Store, trees *snapshot.Store, h cas.Hash) (st State, err error) {
	if err := GetJSON(store, h, &st.Record); err != nil {
		return st, err
	}
	if !st.Work.IsDir() {
		return st, fmt.Errorf("record %s has no working tree: %w", h, cas.ErrDamaged)
	}
	st.Head, err = trees.Checkpoint(st.HeadID)
	return st, err
}

// write points the sandbox's ref and its spares at st.
func (h *Handle) write(st *State) error {
	data, err := json.Marshal(&st.Record)
	if err != nil {
		return err
	}
	if err := h.Store.SetRefTo(Refs+h.Name, data); err != nil {
		return err
	}
	if err := h.Store.SetRefTo(h.spareRecord(), append(data, spareMark...)); err != nil {
		return err
	}
	if _, ok := h.Store.Ref(h.spareHead()); ok && st.HeadID == h.State().HeadID {
		return nil
	}
	if data, err = json.Marshal(st.Head); err != nil {
		return err
	}
	return h.Store.SetRefTo(h.spareHead(), append(data, spareMark...))
}

func (h *Handle) spareRecord() string { return SpareRefs + h.Name + "/record" }
func (h *Handle) spareHead() string   { return SpareRefs + h.Name + "/head" }

// RestoreFromSpares stores again each record or head that is lost while its
// spare is not, and counts them. It also forgets the spares that are lost.
func RestoreFromSpares(store *cas.Store) (count int, err error) {
	for ref, h := range store.Refs(SpareRefs) {
		data, err := store.Get(h)
		data = bytes.TrimSuffix(data, []byte(spareMark))
		if IsDamage(err) {
			err = store.DeleteRef(ref)
		} else if err == nil && !store.Keep(cas.Sum(data)) {
			count++
			_, err = store.PutRaw(data)
		}
		if err != nil {
			return count, err
		}
	}
	return count, nil
}
