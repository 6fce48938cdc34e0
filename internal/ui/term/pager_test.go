package term

import (
	"io"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
)

func TestPagerDoesNotInheritThePassphrase(t *testing.T) {
	t.Setenv(environ.Passphrase, "made up")
	t.Setenv("SNAPFS_PAGER", `cat; echo "${`+environ.Passphrase+`-unset}"`)
	var shown strings.Builder
	err := Page(Stream{Writer: &shown, Terminal: true}, func(s Stream) error {
		_, err := io.WriteString(s.Writer, "it is ")
		return err
	})
	if err != nil || shown.String() != "it is unset\n" {
		t.Errorf("the pager showed %q, %v", shown.String(), err)
	}
}
