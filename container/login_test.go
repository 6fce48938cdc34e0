package container

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/distribution/reference"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// The helper knows the password from its user's variables alone.
const helperScript = `#!/bin/sh
read -r server
[ "$1 $server" = "get $SERVER" ] || { echo credentials not found in native keychain; exit 1; }
[ -n "$PASSWORD" ] || { echo the vault is locked; exit 1; }
echo "{\"Username\": \"me\", \"Secret\": \"$PASSWORD\"}"
[ -z "$FAIL" ] || { echo no cache >&2; exit 1; }
`

// userWith makes a home with files, each PATH=CONTENT, and returns its user's variables.
// In both, HOST stands for server, RIGHT and WRONG for logins, and ~ for the home.
func userWith(t testing.TB, server string, files, variables []string) environ.List {
	home := t.TempDir()
	auth := func(login string) string {
		return `{"auth":"` + base64.StdEncoding.EncodeToString([]byte(login)) + `"}`
	}
	fill := strings.NewReplacer("HOST", server, "RIGHT", auth("me:pw"), "WRONG", auth("me:old"), "~", home).Replace
	disktest.Write(t, home, "run/", "bin/docker-credential-test="+helperScript)
	disktest.Must(t, os.Chmod(home+"/bin/docker-credential-test", 0o755))
	for _, file := range files {
		disktest.Write(t, home, fill(file))
	}
	user := environ.List{"HOME=" + home, "XDG_RUNTIME_DIR=" + home + "/run", "SERVER=" + server, "PATH=" + home + "/bin:/usr/bin:/bin:/usr/sbin"}
	for _, variable := range variables {
		user = append(user, fill(variable))
	}
	return user
}

// Each case is also put to the engine's own client, which must fare the same.
func TestLoginsAreThoseOfTheEnginesClient(t *testing.T) {
	t.Parallel()
	const dockers, session, kept = ".docker/config.json=", "run/containers/auth.json=", ".config/containers/auth.json="
	for _, c := range []struct {
		name             string
		server           *dockertest.Engine
		files, variables []string
		refused          bool
		note             string
	}{
		{name: "none", server: docker, refused: true},
		{name: "a URL", server: docker, files: []string{dockers + `{"auths":{"https://HOST/v2/":RIGHT}}`}},
		{name: "the name before a URL", server: docker, files: []string{dockers + `{"auths":{"https://HOST":WRONG,"HOST":RIGHT}}`}},
		{name: "another registry's", server: docker, files: []string{dockers + `{"auths":{"https://HOST0":RIGHT}}`}, refused: true},
		{name: "a helper", server: docker, variables: []string{"PASSWORD=pw"},
			files: []string{dockers + `{"credsStore":"none","credHelpers":{"HOST":"test"},"auths":{"HOST":WRONG}}`}},
		{name: "a helper that fails", server: docker, files: []string{dockers + `{"credsStore":"test"}`}, refused: true, note: "the vault is locked"},
		{name: "Podman's, for Docker", server: docker, files: []string{session + `{"auths":{"HOST":RIGHT}}`}, refused: true},
		{name: "podman login", server: podman, files: []string{session + `{"auths":{"HOST":RIGHT}}`, dockers + `{"auths":{"HOST":WRONG}}`}},
		{name: "a namespace", server: podman, files: []string{kept + `{"auths":{"HOST":WRONG,"HOST/app":RIGHT}}`}},
		{name: "a named file", server: podman, variables: []string{"REGISTRY_AUTH_FILE=~/mine"},
			files: []string{`mine={"auths":{"HOST":RIGHT}}`, session + `{"auths":{"HOST":WRONG}}`}},
		{name: "Docker's, for Podman", server: podman, files: []string{dockers + `{"auths":{"https://HOST":RIGHT}}`}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w, registry := newWorld(t, c.server, true), dockertest.Registry(t)
			user, ref := userWith(t, registry, c.files, c.variables), registry+"/app"
			_, err := w.ImageAs(w.ctx, ref, user)
			if c.refused != errors.Is(err, ErrNoImage) || !c.refused && err != nil || !strings.Contains(fmt.Sprint(w.notes), c.note) {
				t.Errorf("the pull gave %v, with the notes %q", err, w.notes)
			}
			client := exec.Command(testenv.Program(t, "docker", "docker.io"), "-H", c.server.Host, "pull", ref)
			if c.server.Podman {
				client = exec.Command("podman", "--url", c.server.Host, "pull", ref)
			}
			client.Env = user
			if out, err := client.CombinedOutput(); c.refused != (err != nil) {
				t.Errorf("the engine's own client gave %v\n%s", err, out)
			}
		})
	}
}

func TestAnswerOfAFailedHelperIsNotShown(t *testing.T) {
	t.Parallel()
	user := userWith(t, "", nil, []string{"PASSWORD=swordfish", "FAIL=yes"})
	_, err := logins{user.Get, user, false}.runHelper(t.Context(), "docker-credential-test", "")
	if text := fmt.Sprint(err); strings.Contains(text, "swordfish") || !strings.Contains(text, "no cache") {
		t.Errorf("got %v", err)
	}
}

func TestLoginsThatNeedNoRegistry(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		image, file, variable string
		podman                bool
		want                  string
	}{
		{image: "alpine", file: `.docker/config.json={"auths":{"` + hubKey + `":RIGHT}}`, want: "me pw "},
		{image: "alpine", file: `run/containers/auth.json={"auths":{"` + hubName + `":RIGHT}}`, podman: true, want: "me pw "},
		{image: "a.test/x", file: `.docker/config.json={"auths":{"a.test":WRONG}}`, variable: `DOCKER_AUTH_CONFIG={"auths":{"a.test":RIGHT}}`, want: "me pw "},
		{image: "a.test/x", file: `.docker/config.json={"auths":{"a.test":{"identitytoken":"t"}}}`, want: "  t"},
		{image: "a.test/x", file: `run/containers/auth.json={"auths":{"a.test/y":RIGHT}}`, podman: true, want: "  "},
	} {
		user := userWith(t, "", []string{c.file}, []string{c.variable})
		image, err := reference.ParseNormalizedNamed(c.image)
		disktest.Must(t, err)
		login, err := logins{user.Get, user, c.podman}.find(t.Context(), image)
		if got := login.Username + " " + login.Password + " " + login.IdentityToken; err != nil || got != c.want {
			t.Errorf("%s with %s: got %q, %v", c.image, c.file, got, err)
		}
	}
}

func TestOddLoginsAreNamedOrPassedOver(t *testing.T) {
	t.Parallel()
	const dockers, helped = ".docker/config.json=", `.docker/config.json={"credsStore":"test"}`
	for _, c := range []struct {
		files, variables []string
		podman           bool
		// want is part of the login, the error or the warning.
		want string
	}{
		{files: []string{dockers + `{"auths":{"HOST":RIGHT}}`}, variables: []string{"DOCKER_AUTH_CONFIG={"}, want: "me/pw/ <nil> warning: DOCKER_AUTH_CONFIG"},
		{files: []string{dockers + `{"auths":`}, want: "config.json"},
		{files: []string{"run/containers/auth.json=["}, podman: true, want: "auth.json"},
		{files: []string{dockers + `{"auths":{"HOST":{"auth":"?"}}}`}, want: "log in again"},
		{files: []string{dockers + `{"auths":{"HOST":{}}}`}, want: "// <nil> ."},
		{files: []string{dockers + `{"credsStore":"absent"}`}, want: "not on PATH"},
		{files: []string{helped}, variables: []string{"SERVER=other.test"}, want: "// <nil> ."},
		{files: []string{helped}, variables: []string{`PASSWORD="`}, want: "its answer is malformed"},
		{files: []string{helped}, variables: []string{`PASSWORD=t", "Username": "<token>`}, want: "//t <nil> ."},
		{files: []string{`run/containers/auth.json={"credHelpers":{"HOST":"test"}}`}, variables: []string{"PASSWORD=pw"}, podman: true, want: "me/pw/"},
		{files: []string{`run/containers/auth.json={"auths":{"HOST":WRONG}}`, `own/config.json={"auths":{"HOST":RIGHT}}`},
			variables: []string{"DOCKER_CONFIG=~/own"}, podman: true, want: "me/pw/"},
	} {
		var notes string
		ctx := notify.To(t.Context(), notify.Listener{Note: func(text string) { notes += text }})
		user := userWith(t, "a.test", c.files, c.variables)
		image, err := reference.ParseNormalizedNamed("a.test/x")
		disktest.Must(t, err)
		login, err := logins{user.Get, user, c.podman}.find(ctx, image)
		if got := fmt.Sprintf("%s/%s/%s %v %s.", login.Username, login.Password, login.IdentityToken, err, notes); !strings.Contains(got, c.want) {
			t.Errorf("%q with %q: got %q, want %q", c.files, c.variables, got, c.want)
		}
	}
}
