package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
)

// fillLayer asks nothing of an image but a shell.
const fillLayer = "mkdir /layer; i=0; while [ $i -lt 10000 ]; do printf %4096s $i >/layer/$i || exit; i=$((i+1)); done"

// container changes 10 files in a writable layer of 10,000.
func (l *lab) container(ctx context.Context) error {
	if l.Engine == "" {
		return missingf("no container engine is named; pass --engine or set DOCKER_HOST")
	}
	sh := l.in(l.root)
	if err := sh.run(ctx, "docker", "image", "inspect", l.Image); err != nil {
		return optional(ctx, fmt.Errorf("pull %s or name another --image: %w", l.Image, err))
	}
	empty, err := l.dir("empty")
	if err != nil {
		return err
	}
	s, err := l.newSandbox(ctx, empty, "--in", "image:"+l.Image, "--network", "none")
	if err != nil {
		return err
	}
	l.later(func(ctx context.Context) error { return s.run(ctx, "rm", "--force") })
	name := "snapfs-bench-" + strings.ToLower(rand.Text()[:8])
	// Removing the container or the image may fail, since it may never have been made.
	forgiving := sh
	forgiving.allow = 1
	l.later(func(ctx context.Context) error { return forgiving.run(ctx, "docker", "rm", "--force", name) })
	err = steps(s.job(ctx, "run", "--", "sh", "-c", fillLayer),
		sh.job(ctx, "docker", "run", "--detach", "--name", name, "--network", "none", "--entrypoint", "sleep", l.Image, "86400"),
		sh.job(ctx, "docker", "exec", name, "sh", "-c", fillLayer))
	if err != nil {
		return err
	}
	const edit = "for f in 0 1 2 3 4 5 6 7 8 9; do echo $$ >>/layer/$f; done"
	// Both are slow enough to get one turn only in a quick run, which is too few for a ratio.
	step := l.timed(Key{Work: workContainer, Contestant: bySnapfs}, s.job(ctx, "run", "--", "sh", "-c", edit))
	step.least = 9
	err = l.race(ctx, step,
		entrant{name: byDocker, least: 3, turn: func() error {
			l.later(func(ctx context.Context) error { return forgiving.run(ctx, "docker", "rmi", name) })
			return l.time(Key{Work: workContainer, Contestant: byDocker}, func() error {
				return steps(sh.job(ctx, "docker", "exec", name, "sh", "-c", edit), sh.job(ctx, "docker", "commit", name, name))
			})
		}})
	if err != nil {
		return err
	}
	return s.checkSteps(ctx, 1+len(l.report.find(Key{Work: workContainer, Contestant: bySnapfs}).Samples))
}
