package steps

import (
	"context"
	"slices"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
)

// inSandbox returns the path in the step's sandbox of a file that its call names.
func (st *Step) inSandbox(file api.Text) (string, bool) {
	rec := st.Sandbox.Record
	if rel, ok := abspath.Below(rec.Path(), string(file)); ok {
		return rel, true
	}
	// For an agent in the sandbox's own directory, the source's path leads to the real files.
	if abspath.Within(string(st.call.Cwd), rec.Path()) {
		return "", false
	}
	return abspath.Below(rec.Source(), string(file))
}

// changedOutside lists the files outside the sandbox that the step's call names, and
// that differ between its begin and its end.
func (st *Step) changedOutside(end *api.HookRequest) (paths []api.Text) {
	for _, before := range st.call.Files {
		changed := slices.ContainsFunc(end.Files, func(after api.HookFile) bool {
			return after.Path == before.Path && after.Stamp != before.Stamp
		})
		if _, inside := st.inSandbox(before.Path); changed && !inside {
			paths = append(paths, before.Path)
		}
	}
	return paths
}

// leaveOutOthersWork is for a call that writes only the files that it names, and
// whose end never came. If none of them has changed, the call failed, and all that
// did change is saved apart from its step. The caller holds the sandbox's lock.
func (t *Table) leaveOutOthersWork(ctx context.Context, st *Step) error {
	var paths []string
	for _, file := range st.call.Files {
		if rel, ok := st.inSandbox(file.Path); ok {
			paths = append(paths, rel)
		}
	}
	if len(paths) == 0 || len(t.Open(st.Sandbox.Record)) > 1 {
		return nil
	}
	wrote, err := st.Sandbox.Unsaved(ctx, paths)
	if err != nil || wrote {
		return err
	}
	return t.saveBetweenSteps(ctx, st)
}
