//go:build !linux

package cluster

import "syscall"

const canSkewClocks = false

func dieWithParent() *syscall.SysProcAttr { return nil }
