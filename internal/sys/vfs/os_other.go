//go:build !linux

package vfs

import "errors"

func (file) StartSync(_, _ int64) {}

func (file) Allocate(int64) error { return errors.ErrUnsupported }
