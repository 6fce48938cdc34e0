package gitstate

import "strings"

// The ref that names the newest stash, and the log that lists them all.
const (
	StashRef = "refs/stash"
	StashLog = "logs/refs/stash"
)

// JoinLogs returns the reflog ours with the lines that theirs added to base. It
// drops none: a line may be the only way back to a commit.
func JoinLogs(base, ours, theirs []byte) string {
	return string(ours) + linesNotIn(theirs, func(line string) string { return line }, base, ours)
}

// MergeStashes returns the list of stashes with what each side pushed and
// without what either dropped, and the newest of them.
func MergeStashes(base, ours, theirs []byte) (log, newest string) {
	dropped := linesNotIn(base, loggedID, theirs)
	log = linesNotIn(ours, loggedID, []byte(dropped)) + linesNotIn(theirs, loggedID, base, ours)
	for line := range strings.Lines(log) {
		newest = loggedID(line)
	}
	return log, newest
}

// loggedID is the id that a line of a reflog moved to. The rest of the line is
// rewritten when a neighbour is dropped.
func loggedID(line string) string {
	_, rest, _ := strings.Cut(line, " ")
	id, _, _ := strings.Cut(rest, " ")
	return id
}

func linesNotIn(log []byte, key func(line string) string, others ...[]byte) string {
	known := map[string]bool{}
	for _, other := range others {
		for line := range strings.Lines(string(other)) {
			known[key(line)] = true
		}
	}
	var out strings.Builder
	for line := range strings.Lines(string(log)) {
		if !known[key(line)] {
			out.WriteString(line)
		}
	}
	return out.String()
}
