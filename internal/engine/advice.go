package engine

import (
	"context"
	"errors"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/advice"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// advising aims the commands that a call suggests at scope: those in its notes
// through the returned context, and those in its error through advise.
func advising(ctx context.Context, scope advice.Scope) (_ context.Context, advise func(*error)) {
	return notify.Rewording(ctx, scope.Complete), func(err *error) {
		if failure, ok := errors.AsType[*api.Error](*err); ok {
			*err = failure.Reworded(scope.Complete)
		}
	}
}

// scopeOf names the sandbox that a caller named. One that the working directory
// chose is chosen again by a command pasted there.
func scopeOf(t api.Target) advice.Scope {
	name, _, _ := strings.Cut(t.Sandbox, idMark)
	return advice.Scope{Sandbox: name}
}
