package pgtest

import "syscall"

// dieWithParent asks for an immediate shutdown, which ends the server's own children too.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGQUIT }
