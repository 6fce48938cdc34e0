//go:build !linux

package fsmodel

func linuxMakers() []func(*Runner) op { return nil }
