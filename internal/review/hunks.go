package review

import "github.com/snapfs-go/snapfs/internal/rpc/api"

// hunk is a part of a file's change that can be kept or dropped by its id.
type hunk struct {
	ID    string `json:"id"`
	Edits []edit `json:"edits"`
}

// edit says that the lines from Old up to OldEnd became those from New up to NewEnd,
// counting from 0. By its id it can be kept or dropped without the rest of its hunk.
type edit struct {
	ID     string `json:"id"`
	Old    int    `json:"old"`
	OldEnd int    `json:"old_end"`
	New    int    `json:"new"`
	NewEnd int    `json:"new_end"`
}

// hunksOf converts hunks that were asked for with no context. A file that has no hunks
// of lines, such as a new one, is replaced whole.
func hunksOf(given []api.Hunk, oldLines, newLines int) []hunk {
	var hunks []hunk
	for _, h := range given {
		if h.Kind != api.HunkLines {
			continue
		}
		out := hunk{ID: h.ID}
		for _, part := range h.Parts {
			out.Edits = append(out.Edits, editOf(part))
		}
		if len(h.Parts) == 0 {
			out.Edits = []edit{editOf(h)}
		}
		hunks = append(hunks, out)
	}
	if len(hunks) == 0 {
		return []hunk{{Edits: []edit{{OldEnd: oldLines, NewEnd: newLines}}}}
	}
	return hunks
}

func editOf(h api.Hunk) edit {
	// A patch counts from 1, but gives an empty range the number of the line before it.
	old, now := h.OldStart-min(1, h.OldLines), h.NewStart-min(1, h.NewLines)
	return edit{ID: h.ID, Old: old, OldEnd: old + h.OldLines, New: now, NewEnd: now + h.NewLines}
}
