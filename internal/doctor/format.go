package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

func (p Patient) format(context.Context) Finding {
	content, err := os.ReadFile(filepath.Join(p.Store, "format"))
	if errors.Is(err, fs.ErrNotExist) {
		return fine("a new store gets format %d", cas.NewestFormat)
	}
	var format int
	if err == nil {
		format, err = cas.ParseFormat(content)
	}
	if err != nil {
		return Finding{Level: Fail, Detail: phrase.Message(err), Fix: "use the snapfs that made this store, or choose another with --store"}
	}
	if format < cas.NewestFormat {
		return Finding{Level: Warn, Detail: fmt.Sprintf("the store has format %d, in which history takes more room", format),
			Fix: `run "snapfs gc --upgrade", unless an older snapfs, or a program built with one, still needs this store`}
	}
	return fine("the store has format %d", format)
}
