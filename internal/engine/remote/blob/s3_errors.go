package blob

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/snapfs-go/snapfs/internal/engine/remote/awsenv"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

const (
	firstPause   = 200 * time.Millisecond
	longestPause = 10 * time.Second
)

// try makes a request until it succeeds or is not worth repeating.
func (s *s3) try(ctx context.Context, key string, request func() error) error {
	for attempt, wait := 1, firstPause; ; attempt, wait = attempt+1, min(2*wait, longestPause) {
		err := request()
		if err == nil {
			return nil
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
		if failed, ok := errors.AsType[awsenv.RenewalError](err); ok {
			return failed
		}
		// Not all credentials say when they expire, and clocks differ.
		if attempt == 1 && minio.ToErrorResponse(err).Code == "ExpiredToken" {
			s.conf.Credentials.Expire()
			continue
		}
		if attempt >= s.conf.Attempts || !passing(err) {
			return s.explain(key, err)
		}
		if err := pause(ctx, wait/2+rand.N(wait)); err != nil {
			return err
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// passing reports whether the same request might succeed later.
func passing(err error) bool {
	if r, ok := errors.AsType[minio.ErrorResponse](err); ok {
		switch r.Code {
		case "RequestTimeout", "BadDigest", "IncompleteBody", "XAmzContentSHA256Mismatch":
			return true
		}
		// A conflict is another conditional write in flight; the next try is judged afresh.
		return r.StatusCode == http.StatusConflict || r.StatusCode == http.StatusTooManyRequests ||
			r.StatusCode >= 500 && r.StatusCode != http.StatusNotImplemented
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !untrusted && !errors.Is(err, ErrSize) && !errors.Is(err, ErrChanged)
}

// explain gives an error its kind, and words it for the user.
func (s *s3) explain(key string, err error) error {
	if errors.Is(err, ErrSize) || errors.Is(err, ErrChanged) {
		return err
	}
	service := s.conf.Endpoint
	r, answered := errors.AsType[minio.ErrorResponse](err)
	said := phrase.Quote(r.Code + ": " + r.Message)
	switch {
	case !answered:
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err
		}
		return api.Errorf(api.ErrUnavailable, "the connection to %s failed: %w\nTry again when it answers; what has arrived is not sent twice.", service, err)
	case r.Code == minio.NoSuchBucket:
		return api.Errorf(api.ErrNotFound, "%s has no bucket named %s\nMake the bucket first, or check the URL and AWS_ENDPOINT_URL.", service, s.bucket)
	case r.StatusCode == http.StatusNotFound:
		return fmt.Errorf("%s is %w", key, ErrAbsent)
	case r.StatusCode == http.StatusPreconditionFailed:
		return fmt.Errorf("%s was %w", key, ErrChanged)
	case r.StatusCode == http.StatusRequestedRangeNotSatisfiable:
		return fmt.Errorf("%s is %w", key, ErrSize)
	case r.StatusCode == http.StatusForbidden, r.StatusCode == http.StatusUnauthorized, r.Code == "ExpiredToken", r.Code == "InvalidToken":
		return api.Errorf(api.ErrFailed, "%s refused the credentials from %s (%s)\nCheck them, and that they may list, read and write the bucket %s.",
			service, s.conf.Origin, said, s.bucket)
	case r.StatusCode == http.StatusMovedPermanently, r.Code == "AuthorizationHeaderMalformed", r.Code == "IllegalLocationConstraintException",
		r.StatusCode == http.StatusTemporaryRedirect:
		return api.Errorf(api.ErrFailed, "%s answered %s\nSet AWS_REGION to the bucket's region.", service, said)
	}
	return api.Errorf(api.ErrFailed, "%s answered %s for %s", service, said, key)
}
