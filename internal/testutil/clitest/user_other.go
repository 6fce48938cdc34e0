//go:build !linux

package clitest

import (
	"errors"
	"syscall"
)

func privateMounts() *syscall.SysProcAttr { return nil }

func becomeUser() error {
	return errors.New("changing user needs Linux's mount namespaces: run the tests as an ordinary user")
}
