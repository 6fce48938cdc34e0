package remote

import (
	"cmp"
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
	var search func(dir string, e snapshot.Entry) error
	search = func(dir string, e snapshot.Entry) error {
		if seen[e.Content] {
			return nil
		}
		seen[e.Content] = true
		entries, err := trees.List(e)
		for i := 0; err == nil && i < len(entries); i++ {
			if e := entries[i]; e.IsDir() {
				err = search(snapshot.Join(dir, e.Name), e)
			} else if !e.Content.IsZero() && likelySecret(e.Name) && sent(e.Content) {
				found[snapshot.Join(dir, e.Name)] = true
			}
		}
		return err
	}
	for c, err := range trees.History(head) {
		if err != nil {
			return nil, err
		} else if c.ID == known {
			break
		}
		for _, tree := range c.Trees() {
			if err := search("", tree); err != nil {
				return nil, err
			}
		}
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b string) int {
		return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), strings.Compare(a, b))
	}), nil
}
