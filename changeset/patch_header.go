package changeset

import (
	"fmt"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitquote"
)

func (p *patchWriter) header(from, to patchSide, similarity int) {
	fmt.Fprintf(p.out, "diff --git %s %s\n", gitquote.InPatch("a/"+from.path), gitquote.InPatch("b/"+to.path))
	switch {
	case !from.Exists():
		fmt.Fprintf(p.out, "new file mode %s\n", to.gitMode())
	case !to.Exists():
		fmt.Fprintf(p.out, "deleted file mode %s\n", from.gitMode())
	case from.gitMode() != to.gitMode():
		fmt.Fprintf(p.out, "old mode %s\nnew mode %s\n", from.gitMode(), to.gitMode())
	}
	if from.path != to.path {
		fmt.Fprintf(p.out, "similarity index %d%%\nrename from %s\nrename to %s\n",
			similarity, gitquote.InPatch(from.path), gitquote.InPatch(to.path))
	}
}

func (p *patchWriter) indexLine(from, to patchSide, fromID, toID string) {
	mode := ""
	if from.Exists() && to.Exists() && from.gitMode() == to.gitMode() {
		mode = " " + to.gitMode()
	}
	fmt.Fprintf(p.out, "index %s..%s%s\n", fromID, toID, mode)
}

func (p *patchWriter) fileLine(mark, label string) {
	if strings.Contains(label, " ") {
		label += "\t" // or what follows the space could be taken for a date
	}
	fmt.Fprintf(p.out, "%s %s\n", mark, label)
}

func (p *patchWriter) label(side string, s patchSide) string {
	if !s.Exists() {
		return "/dev/null"
	}
	return gitquote.InPatch(side + s.path)
}
