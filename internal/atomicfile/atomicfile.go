// Package atomicfile replaces a file in one step, so that a kill or a full disk leaves the old file or the new.
package atomicfile

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"io"
	"os"
)

// Write replaces the file at path with data.
func Write(path string, data []byte) error {
	return Stream(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Stream replaces the file at path with what write writes, and never holds all of it in memory.
func Stream(path string, write func(io.Writer) error) error {
	// Not os.CreateTemp: its private mode would lock others out of a shared folder.
	temp := path + "." + rand.Text() + ".incomplete"
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp) }()
	buffered := bufio.NewWriterSize(f, 64<<10)
	if err := cmp.Or(write(buffered), buffered.Flush(), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(temp, path)
}
