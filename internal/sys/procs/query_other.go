//go:build !linux

package procs

func mayMap(int, string) bool { return true }
