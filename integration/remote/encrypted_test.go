package remote

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/minio/minio-go/v7"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

const passphrase = "SNAPFS_REMOTE_PASSPHRASE=a passphrase for tests"

// newKey writes an identity file, and returns the flag that names it.
func newKey(t testing.TB) string {
	identity, err := age.GenerateX25519Identity()
	disktest.Must(t, err)
	path := t.TempDir() + "/key"
	disktest.Must(t, os.WriteFile(path, []byte(identity.String()+"\n"), 0o600))
	return "--key-file=" + path
}

// objects returns all that the bucket holds at a URL, by key.
func (s *server) objects(url string) map[string]string {
	all := map[string]string{}
	prefix := strings.TrimPrefix(url, "s3://"+bucket+"/") + "/"
	for o := range s.client.ListObjectsIter(s.t.Context(), bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		disktest.Must(s.t, o.Err)
		body, _, _, err := s.client.GetObject(s.t.Context(), bucket, o.Key, minio.GetObjectOptions{})
		disktest.Must(s.t, err)
		data, err := io.ReadAll(body)
		disktest.Must(s.t, err)
		body.Close()
		all[o.Key] = string(data)
	}
	return all
}

func s3Encrypted(t *testing.T, s *server, g *gate, url string) {
	key := newKey(t)
	a, b := withKeys(g.machine(t)).With("SNAPFS_SANDBOX=telling-name"), withKeys(g.machine(t)).With("SNAPFS_SANDBOX=telling-name")
	disktest.Write(t, a.Source, ".env=TOKEN=hunter2\n", "merger-plans.txt=")
	noise(t, a.Source+"/noise", 300<<10)
	a.Snapfs("mount", a.Source, a.Mount, "--name", "telling-name")
	step(a, `echo a-telling-command >made`)
	if r := a.Try("snapfs", "push", "--encrypt", key, url); r.Code != 0 || r.Stderr != "" {
		t.Fatalf("%+v", r)
	}
	equal(t, "the remote's sandboxes", clitest.JSON[[]api.RemoteSandbox](b, "ls", key, url)[0].Name, "telling-name")
	b.Snapfs("pull", key, url, "telling-name", b.Mount)
	step(b, `echo back >made`)
	b.Snapfs("push", key, url)
	a.Snapfs("pull", key, url, "telling-name")
	identical(t, a, b)

	// Noise does not compress, so a plain remote has it as it is.
	data, err := os.ReadFile(a.Source + "/noise")
	disktest.Must(t, err)
	telling := []string{"telling-name", "hunter2", "merger-plans", "a-telling-command", string(data[:32]), "SFRI", "\x28\xb5\x2f\xfd\x00"}
	for _, c := range clitest.JSON[[]api.Checkpoint](a, "log") {
		raw, err := hex.DecodeString(c.ID)
		disktest.Must(t, err)
		telling = append(telling, c.ID, string(raw))
	}
	found := func(url string) (found []string) {
		all := fmt.Sprint(s.objects(url))
		return slices.DeleteFunc(slices.Clone(telling), func(text string) bool { return !strings.Contains(all, text) })
	}
	equal(t, "what the bucket tells", len(found(url)), 0)
	ends(t, a.Try("snapfs", "push", url+"-plain"), 0, ".env", "--encrypt")
	if told := found(url + "-plain"); len(told) < 6 {
		t.Errorf("the search finds only %q in a plain remote", told)
	}

	before := s.objects(url)
	step(a, `echo later >made`)
	for _, args := range [][]string{{"push", url}, {"pull", url, "telling-name", "--name", "other"}, {"ls", url}} {
		ends(t, a.Try("snapfs", args...), 1, "the remote is encrypted", "--key-file")
		ends(t, a.Try("snapfs", append(args, newKey(t))...), 1, "the key does not open this remote")
		ends(t, a.With(passphrase).Try("snapfs", args...), 1, "the key does not open this remote")
	}
	equal(t, "the bucket is as it was", maps.Equal(s.objects(url), before), true)
	equal(t, "the store's sandboxes", len(clitest.JSON[[]api.Sandbox](a, "ls")), 1)
}

func s3EncryptedDamage(t *testing.T, s *server, g *gate, url string) {
	key := newKey(t)
	a := job(withKeys(g.machine(t)))
	noise(t, a.Mount+"/noise", 200<<10)
	a.Snapfs("push", "--encrypt", key, url)
	step(a, `echo second >b`)
	a.Snapfs("push", key, url)
	objects := s.objects(url)
	// The head of another sandbox, which is not needed, serves to be swapped in.
	a.Snapfs("fork", "other")
	a.Snapfs("push", "-s", "other", key, url)
	all := s.objects(url)

	for name, data := range objects {
		folder := name[:strings.LastIndex(name, "/")+1]
		var sibling string
		for other := range all {
			if other != name && strings.HasPrefix(other, folder) {
				sibling = all[other]
			}
		}
		flipped := []byte(data)
		flipped[len(data)/2] ^= 1
		for how, damaged := range map[string]string{"flipped": string(flipped), "shortened": data[:len(data)/2], "swapped": sibling} {
			disktest.Must(t, s.put(t.Context(), name, damaged))
			// A store that had tried before would have some of the objects already.
			b := a.WithStore(t.TempDir() + "/store")
			r := b.Try("snapfs", "pull", key, url, "job")
			named := strings.Contains(r.Stderr, name[len(folder):]) || strings.Contains(r.Stderr, "not a snapfs remote") || strings.Contains(r.Stderr, "wrong size")
			if r.Code != 1 || !named || len(clitest.JSON[[]api.Sandbox](b, "ls")) > 0 {
				t.Errorf("%s %s: %+v", name, how, r)
			}
			b.Snapfs("daemon", "stop")
		}
		disktest.Must(t, s.put(t.Context(), name, data))
	}
	equal(t, "the mended remote", pull(withKeys(g.machine(t)), url, key).Snapfs("cat", "b"), "second")
}

func s3EncryptedSize(t *testing.T, _ *server, g *gate, url string) {
	a, key := job(withKeys(g.machine(t))), newKey(t)
	noise(t, a.Mount+"/noise", 1<<20)
	a.Snapfs("push", url+"/plain")
	a.Snapfs("push", "--encrypt", key, url+"/encrypted")
	step(a, `echo more >>src/a`)
	g.count()
	a.Snapfs("push", url+"/plain")
	_, plain := g.count()
	a.Snapfs("push", key, url+"/encrypted")
	_, encrypted := g.count()
	if t.Logf("a second push: %d bytes plain, %d encrypted", plain, encrypted); encrypted*10 > plain*12 {
		t.Error("that is more than a fifth larger")
	}
}

func TestAPassphraseIsAKeyAndIsNotInherited(t *testing.T) {
	t.Parallel()
	a := job(clitest.New(t).With(passphrase))
	url := a.Outside + "/remote"
	ends(t, a.Try("snapfs", "push", url), 2, "--encrypt")
	a.Snapfs("push", "--encrypt", url)
	equal(t, "a file", pull(clitest.New(t).With(passphrase), url).Snapfs("cat", "b"), "b")
	ends(t, a.With(passphrase+"!").Try("snapfs", "ls", url), 1, "the key does not open")

	daemon, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", clitest.JSON[api.Owner](a, "daemon", "status").PID))
	disktest.Must(t, err)
	command := a.In(a.Mount).Snapfs("run", "--", "env")
	equal(t, "who has the passphrase", [2]bool{bytes.Contains(daemon, []byte("PASSPHRASE")), strings.Contains(command, "PASSPHRASE")}, [2]bool{})
	equal(t, "the store's files that have it", a.Sh(`grep -rlF 'a passphrase for' "$SNAPFS_STORE" --exclude-dir=mounts || true`), "")
}

func TestEncryptedAndPlainNeverMix(t *testing.T) {
	t.Parallel()
	a, key := job(clitest.New(t)), newKey(t)
	url, plain := a.Outside+"/remote", a.Outside+"/plain"
	ends(t, a.Try("snapfs", "push", "--encrypt", url), 2, "needs a key")
	ends(t, a.Try("snapfs", "push", "--encrypt", "--key-file=/dev/null", url), 2, "is empty")
	ends(t, a.Try("snapfs", "push", "--encrypt", "--key-file=nonesuch", url), 2, "cannot read the key file")
	ends(t, a.Try("snapfs", "ls", key), 2, "goes with a URL")
	if r := a.Try("snapfs", "ls", url, "--key-file=AGE-SECRET-KEY-1XYZ"); r.Code != 2 || strings.Contains(r.Stderr, "1XYZ") {
		t.Errorf("a key in place of its file: %+v", r)
	}
	equal(t, "what the refusals made", a.Sh(`ls $T`), "")
	a.Snapfs("push", plain)
	ends(t, a.Try("snapfs", "push", "--encrypt", key, plain), 1, "not encrypted")
	a.Snapfs("push", "--encrypt", key, url)

	fresh := clitest.New(t)
	a.Sh(`mv $T/remote/snapfs-key $T/key`)
	ends(t, a.Try("snapfs", "push", "--encrypt", key, url), 1, "snapfs-key is missing")
	a.Sh(`rm -r $T/remote; cp -r $T/plain $T/remote`)
	ends(t, fresh.Try("snapfs", "pull", key, url, "job"), 1, "not encrypted")
	ends(t, a.Try("snapfs", "push", url), 1, "was encrypted")
	a.Sh(`rm -r $T/remote`)
	ends(t, a.Try("snapfs", "push", url), 1, "was encrypted", a.Store+"/encrypted-remotes/")
	a.Sh(`rm $SNAPFS_STORE/encrypted-remotes/*; snapfs push $T/remote`)
}

// The fixtures are what testdata/format2.sh left, and are never made again.
func TestFormat2StillOpens(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]string{"key": `--key-file $T/format2/identity`, "passphrase": ""} {
		a := clitest.New(t).With(passphrase, "SNAPFS_SANDBOX=job")
		disktest.Must(t, os.CopyFS(a.Outside+"/format2", os.DirFS("testdata/format2")))
		got := a.Sh(`snapfs pull ` + open + ` $T/format2/` + name + ` job $M >/dev/null; snapfs cat green:f; cat $M/f; wc -c <$M/noise`)
		equal(t, name, got, "green\nlater\n70000")
	}
}

// BenchmarkFirstPush pushes Go's src tree to S3, plain and encrypted in turn.
func BenchmarkFirstPush(b *testing.B) {
	s, key := newServer(b), newKey(b)
	w := withKeys(clitest.New(b).With("AWS_ENDPOINT_URL=http://"+s.address, "AWS_EC2_METADATA_DISABLED=true", "SNAPFS_SANDBOX=job"))
	w.Snapfs("mount", w.Sh(`realpath "$(go env GOROOT)/src"`), w.Mount, "--name", "job")
	w.Snapfs("push", "s3://"+bucket+"/warm")
	var plain, encrypted []float64
	timed := func(args ...string) float64 {
		start := time.Now()
		w.Snapfs(args...)
		return time.Since(start).Seconds()
	}
	for b.Loop() {
		url := fmt.Sprintf("s3://%s/%d", bucket, len(plain))
		plain = append(plain, timed("push", url+"-plain"))
		encrypted = append(encrypted, timed("push", "--encrypt", key, url+"-encrypted"))
	}
	median := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }
	b.ReportMetric(median(plain), "s-plain")
	b.ReportMetric(median(encrypted), "s-encrypted")
	b.ReportMetric(median(encrypted)/median(plain), "ratio")
}
