package blob

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"sync/atomic"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/snapfs-go/snapfs/internal/engine/remote/awsenv"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Scheme starts the URL of a bucket.
const Scheme = "s3://"

type s3 struct {
	core           minio.Core
	conf           *awsenv.Config
	bucket, prefix string
	// unquoted says that the service has refused a right If-Match in quotes.
	unquoted atomic.Bool
}

// OpenS3 returns the Store at s3://BUCKET/PREFIX, reached as the variables in
// env say. It does not use those of this process.
func OpenS3(ctx context.Context, url string, env []string) (Store, error) {
	bucket, prefix, _ := strings.Cut(strings.TrimPrefix(url, Scheme), "/")
	// A secret with a slash in it would pass for a bucket, and be sent and shown.
	if strings.Contains(bucket, ":") && strings.Contains(url, "@") {
		return nil, api.Errorf(api.ErrInvalid, "credentials do not go in the URL\nSet AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
	}
	if err := s3utils.CheckValidBucketName(bucket); err != nil {
		return nil, api.Errorf(api.ErrInvalid, "%w\nWrite s3://BUCKET/PREFIX, and name the service with AWS_ENDPOINT_URL.", err)
	}
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		if path.Clean("/"+prefix) != "/"+prefix {
			return nil, api.Errorf(api.ErrInvalid, "the prefix %s has a part that is empty, \".\" or \"..\"", phrase.Quote(prefix))
		}
		prefix += "/"
	}
	conf, err := awsenv.Load(ctx, env)
	if err != nil {
		return nil, err
	}
	// The library cannot retry a body that breaks off, so all retries are ours.
	opts := &minio.Options{
		Creds: conf.Credentials, Secure: conf.Endpoint.Scheme == "https", Region: conf.Region, Transport: conf.Transport, MaxRetries: 1,
	}
	client, err := minio.New(conf.Endpoint.Host, opts)
	if err != nil {
		return nil, api.Errorf(api.ErrInvalid, "the endpoint %s: %w", conf.Endpoint, err)
	}
	return &s3{core: minio.Core{Client: client}, conf: conf, bucket: bucket, prefix: prefix}, nil
}

func (s *s3) Close() { s.conf.Transport.CloseIdleConnections() }

func (s *s3) Get(ctx context.Context, key string, limit int64) (data []byte, version Version, err error) {
	err = s.try(ctx, key, func() error {
		body, info, _, err := s.core.GetObject(ctx, s.bucket, s.prefix+key, minio.GetObjectOptions{})
		if err != nil {
			return err
		}
		defer body.Close()
		version = Version(info.ETag)
		if data, err = io.ReadAll(io.LimitReader(body, limit+1)); err == nil && int64(len(data)) > limit {
			return fmt.Errorf("%s is %w", key, ErrSize)
		}
		return err
	})
	return data, version, err
}

func (s *s3) GetRange(ctx context.Context, key string, offset, length int64) ([]byte, error) {
	data, have := make([]byte, length), int64(0)
	return data, s.try(ctx, key, func() error {
		var opts minio.GetObjectOptions
		if err := opts.SetRange(offset+have, offset+length-1); err != nil {
			return err
		}
		body, info, _, err := s.core.GetObject(ctx, s.bucket, s.prefix+key, opts)
		if err != nil {
			return err
		}
		defer body.Close()
		if info.Size >= 0 && info.Size != length-have {
			return fmt.Errorf("%s is %w", key, ErrSize)
		}
		n, err := io.ReadFull(body, data[have:])
		have += int64(n)
		return err
	})
}

func (s *s3) Put(ctx context.Context, key string, data []byte) error {
	return s.put(ctx, key, data, minio.PutObjectOptions{})
}

func (s *s3) Swap(ctx context.Context, key string, old Version, data []byte) error {
	unquoted := s.unquoted.Load()
	err := s.put(ctx, key, data, onlyAt(old, unquoted))
	if !errors.Is(err, ErrChanged) || old == "" || unquoted {
		return err
	}
	// Some services never match a version in quotes, though HTTP demands them.
	// Another might ignore one without, so that is sent only if the key has not changed.
	var now minio.ObjectInfo
	failed := s.try(ctx, key, func() (err error) {
		now, err = s.core.StatObject(ctx, s.bucket, s.prefix+key, minio.StatObjectOptions{})
		return err
	})
	if failed != nil && !errors.Is(failed, ErrAbsent) {
		return failed
	}
	if Version(now.ETag) != old {
		return err
	}
	s.unquoted.Store(true)
	return s.put(ctx, key, data, onlyAt(old, true))
}

// onlyAt returns the options of a write that needs the key to be at a version.
func onlyAt(version Version, unquoted bool) (opts minio.PutObjectOptions) {
	if version == "" {
		opts.SetMatchETagExcept("*")
		return opts
	}
	opts.SetMatchETag(string(version))
	if unquoted {
		// The library always adds quotes, but its header shares its values with opts.
		opts.Header()["If-Match"][0] = string(version)
	}
	return opts
}

// put sends one plain request, whose checksums let the service refuse a body
// that was damaged on the way.
func (s *s3) put(ctx context.Context, key string, data []byte, opts minio.PutObjectOptions) error {
	short, long := md5.Sum(data), sha256.Sum256(data)
	opts.DisableContentSha256 = true // which only turns chunked signing off
	return s.try(ctx, key, func() error {
		_, err := s.core.PutObject(ctx, s.bucket, s.prefix+key, bytes.NewReader(data), int64(len(data)),
			base64.StdEncoding.EncodeToString(short[:]), hex.EncodeToString(long[:]), opts)
		// If-Match answers so when the key has been deleted.
		if r := minio.ToErrorResponse(err); r.StatusCode == http.StatusNotFound && r.Code == minio.NoSuchKey {
			return fmt.Errorf("%s was %w", key, ErrChanged)
		}
		return err
	})
}

func (s *s3) List(ctx context.Context, folder string) (list []Info, err error) {
	opts := minio.ListObjectsOptions{Prefix: s.prefix + folder + "/", FetchOwner: new(false)}
	err = s.try(ctx, folder, func() error {
		list = nil
		for o := range s.core.ListObjectsIter(ctx, s.bucket, opts) {
			if o.Err != nil {
				return o.Err
			}
			if name := strings.TrimPrefix(o.Key, opts.Prefix); name != "" && !strings.Contains(name, "/") {
				list = append(list, Info{name, o.Size, o.LastModified})
			}
		}
		return ctx.Err() // which ends a listing without a word
	})
	return list, err
}

func (s *s3) Delete(ctx context.Context, keys ...string) error {
	objects := func(yield func(minio.ObjectInfo) bool) {
		for i := 0; i < len(keys) && yield(minio.ObjectInfo{Key: s.prefix + keys[i]}); {
			i++
		}
	}
	return s.try(ctx, strings.Join(keys[:min(1, len(keys))], ""), func() error {
		results, err := s.core.RemoveObjectsWithIter(ctx, s.bucket, objects, minio.RemoveObjectsOptions{})
		if err != nil {
			return err
		}
		for result := range results {
			if result.Err != nil {
				return result.Err
			}
		}
		return ctx.Err()
	})
}
