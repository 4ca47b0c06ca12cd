// Package wire times requests at the socket, below HTTP and TLS, so that a client short of CPU
// does not report its own queue as the server's latency.
//
// A Dialer makes connections that ask the kernel for receive timestamps, and a Watch collects the times of one
// request on such a connection. A heartbeat notices when the process was too busy for those timestamps to be trusted.
// A Pool is a small HTTP/1.1 transport that reads each response in the caller's goroutine.
package wire
