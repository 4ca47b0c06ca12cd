package harness

import "syscall"

// endWithParent makes the kernel kill a program if the test process dies first.
func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
