package engine

import (
	"os"
	"slices"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

// imports is what a sandbox's record says of checkpoints made elsewhere.
type imports struct {
	// Ranges holds the first and last numbers of each run of them.
	Ranges [][2]int `json:"ranges,omitempty"`
	// Rebased is the checkpoint that the last pull added to take foreign commits
	// out of the base, and Since the last one before those.
	Rebased cas.Hash `json:"rebased,omitzero"`
	Since   int      `json:"since,omitempty"`
}

func (i imports) with(first, last int) imports {
	i.Ranges = slices.Clone(i.Ranges)
	if n := len(i.Ranges); n > 0 && first <= i.Ranges[n-1][1]+1 {
		i.Ranges[n-1][1] = last
	} else {
		i.Ranges = append(i.Ranges, [2]int{first, last})
	}
	return i
}

// pulled reports whether a checkpoint was made in another store. What it says
// of sources and containers is then about another machine's.
func (s *sandbox) pulled(number int) bool {
	return slices.ContainsFunc(s.now().Pulled.Ranges, func(r [2]int) bool { return r[0] <= number && number <= r[1] })
}

// refuseIfPulled keeps the undoing of a commit away from a source that it was
// not made for.
func (s *sandbox) refuseIfPulled(c *snapshot.Checkpoint) error {
	if c.Source == nil || !s.pulled(c.Number) {
		return nil
	}
	return api.Errorf(api.ErrUnsupported, "checkpoint %d was pulled, and changed a source on another machine\n"+
		"Undo it there, or undo here the steps that it committed.", c.Number)
}

func (s *sandbox) errNoSource() error {
	return api.Errorf(api.ErrUnsupported, "%s came from a remote, and has no source on this machine\n"+
		"Give it one with \"snapfs pull URL NAME --source DIR\", or take its files out with \"snapfs export\".", s.name)
}

// owner shows the files of the sandbox's users on other machines as this
// user's, who could not otherwise change them. The trees stay as they are.
func (s *sandbox) owner(uid, gid uint32) (uint32, uint32) {
	if slices.Contains(s.now().Strangers, uid) {
		return uint32(os.Geteuid()), uint32(os.Getegid())
	}
	return uid, gid
}

// strangers returns known with those of users that are not this machine's.
func strangers(known, users []uint32, local ...uint32) []uint32 {
	users = slices.DeleteFunc(slices.Clone(users), func(uid uint32) bool { return int(uid) == os.Geteuid() || slices.Contains(local, uid) })
	return slices.Compact(slices.Sorted(slices.Values(append(users, known...))))
}
