package snapfs_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

func TestPushAndPull(t *testing.T) {
	home, box := newSandbox(t)
	ctx, worker, remote := t.Context(), openStore(t, ""), snapfs.Remote{URL: t.TempDir()}
	must(box.Write(ctx, ".env", []byte("TOKEN=1\n")))
	var heard string
	pushed := must(box.Push(snapfs.WithNotes(ctx, func(note string) { heard += note }), remote))
	expect(t, []any{pushed.Head, pushed.UpToDate, pushed.Bytes > 0, strings.Contains(heard, ".env")}, []any{1, false, true, true})
	expect(t, must(worker.RemoteSandboxes(ctx, remote))[0].Name, box.Name())

	source := t.TempDir()
	disktest.Write(t, source, "a=one\n", "sub/")
	job, pulled, err := worker.Pull(ctx, remote, box.Name(), snapfs.PullOptions{As: "job", Source: source})
	disktest.Must(t, err)
	expect(t, pulled, pushed)
	expect(t, job.Name(), "job")
	must(job.Commit(ctx, snapfs.CommitOptions{}))
	expect(t, string(must(os.ReadFile(source+"/.env"))), "TOKEN=1\n")

	twin, _, err := worker.Pull(ctx, remote, box.Name(), snapfs.PullOptions{})
	disktest.Must(t, err)
	must(twin.Write(ctx, "a", []byte("two\n")))
	must(twin.Push(ctx, remote))
	expect(t, errors.Is(failure(box.Push(ctx, remote)), snapfs.ErrConflict), true)
	_, _, err = home.Pull(ctx, remote, box.Name(), snapfs.PullOptions{})
	disktest.Must(t, err)
	expect(t, string(must(box.Read(ctx, "a"))), "two\n")
	expect(t, must(box.Push(ctx, remote)), snapfs.Transfer{Head: 2, UpToDate: true})
}

func TestRemoteIsReachedByItsOwnVariables(t *testing.T) {
	signatures := make(chan string, 1)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		signatures <- r.Header.Get("Authorization")
		w.WriteHeader(http.StatusForbidden)
	}))
	defer service.Close()
	_, err := openStore(t, "").RemoteSandboxes(t.Context(), snapfs.Remote{URL: "s3://bucket", Environ: []string{
		"AWS_ENDPOINT_URL=" + service.URL, "AWS_ACCESS_KEY_ID=TENANT", "AWS_SECRET_ACCESS_KEY=test", "AWS_EC2_METADATA_DISABLED=true",
	}})
	if err == nil || !strings.Contains(err.Error(), "refused the credentials") {
		t.Fatalf("got %v", err)
	}
	expect(t, strings.Contains(<-signatures, "Credential=TENANT/"), true)
}
