package child

import "syscall"

// dieWithParent covers the child itself in a container that has no shell to
// guard the tree.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
