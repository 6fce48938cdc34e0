package keeper

import (
	"bufio"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/internal/sys/procs"
)

// Request is what a keeper is to do. Its paths are absolute and, except for
// Dir, free of symbolic links.
type Request struct {
	Sandbox, Source, Dir         string
	Name, Store                  string
	Command, Env, Reachable      []string
	Writable, ReadOnly, Hidden   []string
	Timeout                      time.Duration
	Foreground, Confine, Mounted bool
	EndLeftover                  bool
	// Copied are files that the command is to see as its user's own.
	Copied []string
}

func (r *Request) fields() []any {
	return []any{
		&r.Sandbox, &r.Source, &r.Dir, &r.Name, &r.Store, &r.Command, &r.Env, &r.Reachable,
		&r.Writable, &r.ReadOnly, &r.Hidden, &r.Timeout, &r.Foreground, &r.Confine, &r.Mounted, &r.Copied, &r.EndLeftover,
	}
}

// Kinds of Message.
const (
	// To the keeper.
	Signal  = iota + 1 // the caller received signal Number
	Resumed            // the caller runs again after Stopped
	End                // end all of the command's processes

	// From the keeper. All but Stopped are its last.
	Stopped   // the command was stopped by signal Number; the caller should be too
	Exited    // Number is the wait status
	TimedOut  // likewise
	Forbidden // the system refused the set-up, for the reason in Text
	Failed    // the set-up failed otherwise, or the command lost its sandbox
)

// Message is anything said after the Request.
type Message struct {
	Kind, Number int
	Text         string
	Leftover     []procs.Status
}

func (m *Message) fields() []any { return []any{&m.Kind, &m.Number, &m.Text, &m.Leftover} }

// Conn joins a keeper and its caller. Each value is sent as text that ends in
// NUL, and a list as its length and then its items. Both ends are one program,
// so the format has no version. Sending is safe for concurrent use.
type Conn struct {
	file *os.File
	in   *bufio.Reader
	err  error // of reading; it sticks
}

// NewConn takes over a socket.
func NewConn(fd int) *Conn {
	file := os.NewFile(uintptr(fd), "keeper")
	return &Conn{file: file, in: bufio.NewReader(file)}
}

// Close closes the socket.
func (c *Conn) Close() { _ = c.file.Close() }

// SendRequest must come first.
func (c *Conn) SendRequest(r *Request) error { return c.write(r.fields()) }

// Send sends a short message. The loss of the other end shows in Receive.
func (c *Conn) Send(kind, number int) { c.send(Message{Kind: kind, Number: number}) }

func (c *Conn) send(m Message) { _ = c.write(m.fields()) }

// Receive returns the next message.
func (c *Conn) Receive() (Message, error) {
	var m Message
	if err := c.read(m.fields()); err != nil {
		return Message{}, err
	}
	return m, nil
}

func (c *Conn) write(fields []any) error {
	var words []string
	for _, field := range fields {
		switch v := field.(type) {
		case *string:
			words = append(words, *v)
		case *int:
			words = append(words, strconv.Itoa(*v))
		case *bool:
			words = append(words, strconv.FormatBool(*v))
		case *time.Duration:
			words = append(words, v.String())
		case *[]string:
			words = append(append(words, strconv.Itoa(len(*v))), *v...)
		case *[]procs.Status:
			words = append(words, strconv.Itoa(len(*v)))
			for _, p := range *v {
				words = append(words, strconv.Itoa(p.PID), p.Name)
			}
		}
	}
	_, err := c.file.WriteString(strings.Join(words, "\x00") + "\x00")
	return err
}

func (c *Conn) read(fields []any) error {
	for _, field := range fields {
		switch v := field.(type) {
		case *string:
			*v = c.word()
		case *int:
			*v = c.number()
		case *bool:
			*v = c.word() == "true"
		case *time.Duration:
			*v, _ = time.ParseDuration(c.word())
		case *[]string:
			for left := c.number(); left > 0 && c.err == nil; left-- {
				*v = append(*v, c.word())
			}
		case *[]procs.Status:
			for left := c.number(); left > 0 && c.err == nil; left-- {
				*v = append(*v, procs.Status{PID: c.number(), Name: c.word()})
			}
		}
	}
	return c.err
}

func (c *Conn) word() (s string) {
	if c.err == nil {
		s, c.err = c.in.ReadString(0)
	}
	return strings.TrimSuffix(s, "\x00")
}

func (c *Conn) number() int {
	n, _ := strconv.Atoi(c.word())
	return n
}
