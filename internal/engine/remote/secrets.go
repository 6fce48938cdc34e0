package remote

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/snapshot"
)

// likelySecret goes by a file's name alone.
func likelySecret(name string) bool {
	switch name = strings.ToLower(name); path.Ext(name) {
	case ".example", ".sample", ".template", ".dist", ".pub":
		return false
	case ".env", ".envrc", ".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".kdbx", ".tfstate", ".tfvars",
		".netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", ".dockercfg":
		return true
	}
	switch name {
	case "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "kubeconfig", "credentials", "credentials.json", "credentials.toml",
		"secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml", "service-account.json":
		return true
	}
	return strings.HasPrefix(name, ".env.")
}

// secrets lists, shallowest first, the likely secrets among the files that sent
// accepts, in the checkpoints from head back to known. Deleted ones count.
func secrets(trees *snapshot.Store, head *snapshot.Checkpoint, known cas.Hash, sent func(cas.Hash) bool) ([]string, error) {
	found, seen := map[string]bool{}, map[cas.Hash]bool{}
	search := func(path string, e snapshot.Entry) error {
		switch {
		case e.IsDir() && seen[e.Content]:
			return fs.SkipDir
		case e.IsDir():
			seen[e.Content] = true
		case !e.Content.IsZero() && likelySecret(e.Name) && sent(e.Content):
			found[path] = true
		}
		return nil
	}
	for c, err := range trees.History(head) {
		if err != nil {
			return nil, err
		} else if c.ID == known {
			break
		}
		for _, tree := range c.Trees() {
			if err := trees.Walk(tree, "", search); err != nil {
				return nil, err
			}
		}
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b string) int {
		return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), strings.Compare(a, b))
	}), nil
}
