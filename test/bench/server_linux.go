package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// logEntry is a line of the server's log: a stream that it sent to its end. Times are Unix nanoseconds.
type logEntry struct {
	ID            string
	Stamped, Read int64 // when the request's last byte reached the kernel, and the server
	FirstToken    int64 // just before its write
	Bytes, Tokens int   // of the request, and of the reply
}

func (s logEntry) ttftMS() float64 { return float64(s.FirstToken-s.Stamped) / 1e6 }

// connection is one client of the server.
type connection struct {
	fd      int // -1 once closed
	input   []byte
	request request
	log     logEntry
	due     time.Time // of the next token
}

// server is one epoll loop. All first tokens wait equally long, and so do all later ones,
// so two plain queues stay in order and do the work of a timer heap.
type server struct {
	load
	poll, listener int
	peers          map[int32]*connection
	first, later   []*connection
	buf, control   []byte
	log            *json.Encoder
}

// serve prints its address and then its log, and runs until its standard input closes.
func serve(l load) (err error) {
	out := bufio.NewWriterSize(os.Stdout, 1<<16)
	s := &server{load: l, peers: map[int32]*connection{}, buf: make([]byte, 1<<16), control: make([]byte, 64), log: json.NewEncoder(out)}
	if s.poll, err = unix.EpollCreate1(0); err != nil {
		return err
	}
	port, err := s.listen()
	if err != nil {
		return err
	}
	if err := errors.Join(s.watch(s.listener), s.watch(unix.Stdin)); err != nil {
		return err
	}
	fmt.Printf("127.0.0.1:%d\n", port)
	for err == nil {
		err = s.step()
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	return out.Flush()
}

func (s *server) listen() (port int, err error) {
	if s.listener, err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_NONBLOCK, 0); err != nil {
		return 0, err
	}
	err = errors.Join( // connections inherit both options
		unix.SetsockoptInt(s.listener, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1),
		unix.SetsockoptInt(s.listener, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
		unix.Bind(s.listener, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}),
		unix.Listen(s.listener, 1<<16))
	if err != nil {
		return 0, err
	}
	address, err := unix.Getsockname(s.listener)
	if err != nil {
		return 0, err
	}
	return address.(*unix.SockaddrInet4).Port, nil
}

func (s *server) watch(fd int) error {
	return unix.EpollCtl(s.poll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)})
}

// step waits for input or for a token to fall due, and deals with both. It returns io.EOF to stop.
func (s *server) step() error {
	var events [128]unix.EpollEvent
	n, err := unix.EpollWait(s.poll, events[:], s.idleMS())
	if err != nil && !errors.Is(err, unix.EINTR) {
		return err
	}
	for _, e := range events[:max(n, 0)] {
		switch int(e.Fd) {
		case unix.Stdin:
			return io.EOF
		case s.listener:
			err = s.accept()
		default:
			err = s.receive(s.peers[e.Fd])
		}
		if err != nil {
			return err
		}
	}
	return s.sendDue()
}

// next returns the queue whose head is due first, or nil if both are empty.
func (s *server) next() *[]*connection {
	switch {
	case len(s.first) > 0 && (len(s.later) == 0 || s.first[0].due.Before(s.later[0].due)):
		return &s.first
	case len(s.later) > 0:
		return &s.later
	}
	return nil
}

// idleMS returns how long epoll may wait: -1 is for ever.
func (s *server) idleMS() int {
	queue := s.next()
	if queue == nil {
		return -1
	}
	return int(max(time.Until((*queue)[0].due)+time.Millisecond-1, 0) / time.Millisecond)
}

func (s *server) accept() error {
	for {
		fd, _, err := unix.Accept4(s.listener, unix.SOCK_NONBLOCK)
		if errors.Is(err, unix.EAGAIN) {
			return nil
		} else if err != nil {
			return fmt.Errorf("accept: %w", err)
		}
		s.peers[int32(fd)] = &connection{fd: fd}
		if err := s.watch(fd); err != nil {
			return err
		}
	}
}

func (s *server) receive(p *connection) error {
	n, controlLen, _, _, err := unix.Recvmsg(p.fd, s.buf, s.control, 0)
	now := time.Now()
	if err != nil || n == 0 {
		fd := p.fd
		p.fd = -1
		delete(s.peers, int32(fd))
		return unix.Close(fd)
	}
	p.input = append(p.input, s.buf[:n]...)
	r, whole := parseRequest(p.input)
	if !whole {
		return nil
	}
	p.input = p.input[:0]
	if !r.stream {
		return p.write(r.wholeResponse())
	}
	p.request, p.due = r, now.Add(s.First)
	p.log = logEntry{ID: r.id, Stamped: stampIn(s.control[:controlLen]), Read: now.UnixNano(), Bytes: r.size}
	s.first = append(s.first, p)
	return p.write([]byte(streamHead))
}

// stampIn returns the kernel's receive stamp, or 0.
func stampIn(control []byte) int64 {
	messages, _ := unix.ParseSocketControlMessage(control)
	i := slices.IndexFunc(messages, func(m unix.SocketControlMessage) bool { return m.Header.Type == unix.SCM_TIMESTAMPNS })
	if i < 0 {
		return 0
	}
	return (*unix.Timespec)(unsafe.Pointer(&messages[i].Data[0])).Nano()
}

// sendDue sends the tokens that are due, the earliest first.
func (s *server) sendDue() error {
	now := time.Now()
	for queue := s.next(); queue != nil && (*queue)[0].due.Before(now); queue = s.next() {
		p := (*queue)[0]
		*queue = (*queue)[1:]
		if p.fd < 0 {
			continue
		}
		if err := s.sendToken(p); err != nil {
			return err
		}
	}
	return nil
}

func (s *server) sendToken(p *connection) error {
	p.log.Tokens++
	data := p.request.appendToken(s.buf[:0], p.log.Tokens)
	if p.log.Tokens == 1 {
		p.log.FirstToken = time.Now().UnixNano()
	}
	if err := p.write(data); err != nil {
		return err
	}
	if p.log.Tokens == p.request.out {
		return s.log.Encode(&p.log)
	}
	p.due = p.due.Add(s.Gap) // from the plan, so that lateness does not add up and lighten the load
	s.later = append(s.later, p)
	return nil
}

// write fails if the socket is full. No reply here is as large as its buffer.
func (p *connection) write(data []byte) error {
	if n, err := unix.Write(p.fd, data); n != len(data) {
		return errors.Join(io.ErrShortWrite, err)
	}
	return nil
}
