package engine

import (
	"fmt"
	"slices"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/procs"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// refuseOpenDatabases fails if a program writes to a database of which a landing
// is about to replace or remove a file.
func refuseOpenDatabases(m changeset.Merger, l landing, displaced []string) error {
	files, err := m.WithCompanions(displaced, l.From)
	if err != nil {
		return err
	}
	// WithCompanions appends all the files of each database to those it was given.
	databases := files[len(displaced):]
	if len(databases) == 0 {
		return nil
	}
	writers, _ := procs.Writers(string(l.Dir)) // a directory that has gone is the landing's to report
	for _, w := range writers {
		if !w.Deleted && slices.Contains(databases, w.Path) {
			return api.Errorf(api.ErrBusy, "%s has the source's database %s open, and would lose what it writes from now on\n"+
				`Nothing was changed. Stop it first, or drop the sandbox's version with "snapfs restore base PATH".`, describeWriter(w), phrase.Quote(w.Path))
		}
	}
	return nil
}

// writerNotes names each program that writes to a file which a landing in dir has
// moved aside. Moved maps the present paths of such files to their old ones.
func writerNotes(dir string, moved map[string]string) (notes []string) {
	writers, _ := procs.Writers(dir) // a directory that has gone has no writers
	told := map[int]bool{}
	for _, w := range writers {
		if path, ok := moved[w.Path]; ok && !told[w.PID] {
			told[w.PID] = true
			notes = append(notes, fmt.Sprintf("%s still writes to the replaced %s, where nothing is kept; restart it", describeWriter(w), phrase.Quote(path)))
		}
	}
	return notes
}

func describeWriter(w procs.Writer) string {
	return fmt.Sprintf("%s (pid %d)", phrase.Quote(w.Name), w.PID)
}
