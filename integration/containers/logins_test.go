package containers

import (
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
)

// The daemon starts first, and so has neither the helper on its PATH nor the helper's variables.
func loginsAreTheCallers(w *world) {
	byURL, byHelper := dockertest.Registry(w.t), dockertest.Registry(w.t)
	w.mount()
	disktest.Write(w.t, w.Root,
		`home/.docker/config.json={"auths": {"https://`+byURL+`": {"auth": "bWU6cHc="}}, "credHelpers": {"`+byHelper+`": "vault"}}`,
		`t/docker-credential-vault=#!/bin/sh`+"\n"+`echo "{\"Username\": \"me\", \"Secret\": \"$PASSWORD\"}"`)
	w.Sh("chmod +x $T/docker-credential-vault")
	// The image has no programs, so a command that is not found has got its container.
	for _, registry := range []string{byHelper, byURL} {
		w.fails(127, "PATH=$PATH:$T PASSWORD=pw snapfs run --network none --in image:"+registry+"/app -- true", "command not found")
	}
}
