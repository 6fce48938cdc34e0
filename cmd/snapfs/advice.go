package main

import (
	"cmp"
	"os"

	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/advice"
)

// scopeAdvice has every command that is suggested name the store and the
// sandbox that this one was given. Variables count as well as flags, since they
// may have been set for this command alone.
func (c *cli) scopeAdvice() {
	scope := advice.Scope{Sandbox: cmp.Or(c.sandboxFlag, os.Getenv(client.SandboxVariable))}
	// The command itself reports a store that cannot be found.
	scope.Store, _ = client.Absolute(cmp.Or(c.storeFlag, os.Getenv(client.StoreVariable)))
	if scope.Store != "" && c.storeFlag == "" {
		scope.Store = advice.StoreUnlessDefault(scope.Store)
	}
	c.out.Scope, c.console.Scope = scope, scope
}
