package engine

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/config/sourceurl"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Translate makes a request mean to the engine what it means to the process pid
// that sent it, or refuses it. req is a pointer to the request.
//
// Inside "snapfs run" the source's path leads to a sandbox, while for the engine
// it leads to the real files. The caller's mount table shows that, whichever
// client it uses and whatever has become of its variables.
func (e *Engine) Translate(pid int, req any) error {
	target := api.TargetOf(req)
	unnamed := target != nil && target.Sandbox == "" && target.Cwd != ""
	cwd, paths := hostPathsOf(req)
	if !unnamed && len(paths) == 0 {
		return nil
	}
	_, isHook := req.(*api.HookRequest)
	mounts, err := callerMounts(pid)
	// A hook may have exited by now, and has named the sandbox of its run itself.
	if err != nil && unnamed && !isHook {
		return api.Errorf(api.ErrAmbiguous, "cannot tell which sandbox holds the working directory: %w\nName one with -s NAME.", err)
	}
	for _, path := range paths {
		if err := e.sandboxes.refuseRemapped(mounts, cwd, path); err != nil {
			return err
		}
	}
	if !unnamed {
		return nil
	}
	m, ok := mounttab.Holding(mounts, string(target.Cwd))
	if !ok && isHook {
		// An agent that visits another directory still works for its run.
		m, ok = mounttab.InnermostRun(mounts)
	}
	if !ok {
		return nil
	}
	return e.sandboxes.chooseMounted(target, m)
}

// callerMounts lists a process's mounts. It leaves out the labels of runs that
// the engine is part of too, since both then see the same files.
func callerMounts(pid int) ([]mounttab.Mount, error) {
	if pid == 0 || !mounttab.Available() {
		return nil, nil
	}
	mounts, err := mounttab.Of(pid)
	if _, inRun := mounttab.InnermostRun(mounts); err != nil || !inRun {
		return mounts, err
	}
	own, err := mounttab.Own()
	return slices.DeleteFunc(mounts, func(m mounttab.Mount) bool {
		return m.Run && slices.ContainsFunc(own, func(o mounttab.Mount) bool { return o.Device == m.Device })
	}), err
}

// chooseMounted has target name the sandbox that its caller sees at the mount m.
func (r *registry) chooseMounted(target *api.Target, m mounttab.Mount) error {
	if m.InStore(r.store) {
		target.Sandbox = m.Sandbox
		return nil
	}
	if !m.Run {
		// The engine sees this mount as the caller does, so a project may live in
		// it. Only a sandbox of a directory around it would be the wrong one.
		s, err := r.choose(*target)
		if err != nil || abspath.Within(s.rec.Path(), m.Point) || abspath.Within(s.rec.Source(), m.Point) {
			return nil //nolint:nilerr // The call itself reports that it finds no sandbox.
		}
	}
	return api.Errorf(api.ErrAmbiguous, "%s is the sandbox %s of another store, %s\nChoose that store with --store, or a sandbox of this one with -s NAME.",
		phrase.Quote(m.Point), phrase.Quote(m.Sandbox), phrase.Quote(m.Store))
}

// refuseRemapped fails for a path that leads the caller into a sandbox, but
// would lead the engine to the real files.
func (r *registry) refuseRemapped(mounts []mounttab.Mount, cwd, arg api.Text) error {
	if _, inRun := mounttab.InnermostRun(mounts); !inRun {
		return nil
	}
	written := string(arg)
	if !filepath.IsAbs(written) {
		written = filepath.Join(string(cwd), written)
	}
	resolved, _, _ := r.hostPath(cwd, arg) // the call itself reports a bad path
	for _, m := range mounts {
		if m.Run && (abspath.Within(filepath.Clean(written), m.Point) || abspath.Within(resolved, m.Point)) {
			return api.Errorf(api.ErrUnsupported, "cannot use %s: inside this run it lies in the sandbox %s, but snapfs would use the real files\n"+
				"Choose a place outside %s, or do this outside the run.", phrase.Quote(string(arg)), phrase.Quote(m.Sandbox), phrase.Quote(m.Point))
		}
	}
	return nil
}

// hostPathsOf lists the paths in a request that the engine would itself read or
// write on this machine, and the directory that they are relative to.
func hostPathsOf(req any) (cwd api.Text, paths []api.Text) {
	switch r := req.(type) {
	case *api.CreateRequest:
		cwd, paths = r.Cwd, []api.Text{sourcePath(r.Source), r.Dir}
	case *api.MountRequest:
		cwd, paths = r.Cwd, []api.Text{r.Dir}
	case *api.ForkRequest:
		cwd, paths = r.Cwd, []api.Text{r.Dir}
	case *api.ExportRequest:
		cwd, paths = r.Cwd, []api.Text{r.Dir}
	case *api.PushRequest:
		paths = []api.Text{r.URL}
	case *api.PullRequest:
		cwd, paths = r.Cwd, []api.Text{r.Source, r.Dir}
	}
	return cwd, slices.DeleteFunc(paths, func(path api.Text) bool { return path == "" })
}

// sourcePath returns the file or directory that a source names, or "" for a
// container or a server's address.
func sourcePath(source api.Text) api.Text {
	scheme, rest, found := strings.Cut(string(source), ":")
	switch {
	case found && strings.EqualFold(scheme, "sqlite"):
		return api.Text(rest)
	case found && strings.EqualFold(scheme, "container"), sourceurl.Resembles(string(source)):
		return ""
	}
	return source
}
