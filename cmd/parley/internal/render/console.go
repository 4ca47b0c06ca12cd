package render

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"example.com/parley/internal/display"
)

const eraseLine, eraseBelow = "\x1b[K", "\x1b[J"

// console is a terminal that shows progress below what is written to it.
type console struct {
	w       io.Writer
	size    func() (columns, rows int)
	escapes bool // whether escape codes may be used

	mu    sync.Mutex
	erase string // removes the progress from the screen
}

// Console returns w, wrapped if it is a terminal, so that progress can be redrawn on it without spoiling other text.
func Console(w io.Writer) io.Writer {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return w
	}
	return &console{w: w, escapes: os.Getenv("TERM") != "" && os.Getenv("NO_COLOR") == "", size: func() (int, int) {
		if columns, rows, _ := term.GetSize(int(file.Fd())); columns > 0 && rows > 0 {
			return columns, rows
		}
		return 80, 24
	}}
}

// Write erases the progress first. The next redraw puts it back.
func (c *console) Write(text []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.erase != "" {
		_, _ = io.WriteString(c.w, c.erase)
		c.erase = ""
	}
	return c.w.Write(text)
}

func (c *console) clear() { _, _ = c.Write(nil) }

func (c *console) fitsPanel() bool {
	columns, rows := c.size()
	return c.escapes && columns >= panelColumns && rows > panelRows
}

// drawPanel leaves the cursor at the panel's start, so that erasing can never reach the text above it.
func (c *console) drawPanel(lines []string) {
	for i, line := range lines {
		lines[i] = c.clip(line)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	_, _ = fmt.Fprintf(c.w, "\r%s%s\x1b[%dA\r", strings.Join(lines, eraseLine+"\n"), eraseBelow, len(lines)-1)
	c.erase = "\r" + eraseBelow
}

// drawLine uses no escape codes, so any terminal will do.
func (c *console) drawLine(line string) {
	line = c.clip(line)
	c.mu.Lock()
	defer c.mu.Unlock()
	_, _ = io.WriteString(c.w, c.erase+line)
	c.erase = "\r" + strings.Repeat(" ", display.Width(line)) + "\r"
}

// clip cuts a line to the terminal's width, because a line that wraps cannot be overwritten.
func (c *console) clip(line string) string {
	columns, _ := c.size()
	return fmt.Sprintf("%.*s", columns-1, line)
}
