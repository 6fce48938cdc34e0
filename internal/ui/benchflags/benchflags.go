// Package benchflags describes the command bench once for two programs: snapfs
// parses it and explains it, and snapfsd runs it.
package benchflags

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Flags are the command's own flags.
type Flags struct {
	Rows, Repository            string
	Full                        bool
	Scratch, Out, Engine, Image string
}

// Command returns the command, without its function.
func Command(f *Flags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench [DIR]",
		Short: "Measure snapfs beside the peers that are installed",
		Long: `Measure snapfs beside git, btrfs, restic, overlayfs and other peers, on a copy
of DIR or on a generated project. It uses stores of its own, and removes all that
it made. It takes about a minute, and longer on a large project.

The rows are history, linked, start, mount, memory, large, read, write, hook, watch and
container; and, when named or with --full, build, npm, sqlite, million,
packed, replay, insertions, blame and huge.`,
		Example: `  snapfs bench
  snapfs bench ~/shop --rows history,read --out /tmp/figures
  snapfs bench "$(go env GOROOT)/src" --full`,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Rows, "rows", "", "run only these `ROWS`, separated by commas")
	flags.StringVar(&f.Repository, "repository", "", "the git repository in `DIR` whose history the row replay uses")
	flags.BoolVar(&f.Full, "full", false, "all rows, more rounds, ten times the files, 1 GiB files: about half an hour and 15 GB")
	flags.StringVar(&f.Scratch, "scratch", "", "work under `DIR`, on the disk to be measured (default $TMPDIR, else /var/tmp)")
	flags.StringVar(&f.Out, "out", "", "also write bench.txt, bench.json and bench.svg into `DIR`")
	flags.StringVar(&f.Engine, "engine", "", "the `ADDRESS` of a container engine to use (default $DOCKER_HOST, else none)")
	flags.StringVar(&f.Image, "image", "busybox", "an `IMAGE` with a shell, which that engine already has")
	return cmd
}

// Arguments returns a command line that gives snapfsd what cmd has parsed.
func Arguments(cmd *cobra.Command, args []string) []string {
	line := []string{cmd.Name()}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			line = append(line, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	return append(append(line, "--"), args...)
}
