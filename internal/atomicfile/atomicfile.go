// Package atomicfile replaces a file in one step, so that a kill or a full disk leaves the old file or the new.
package atomicfile

import (
	"cmp"
	"crypto/rand"
	"os"
)

// Write replaces the file at path with data.
func Write(path string, data []byte) error {
	// Not os.CreateTemp: its private mode would lock others out of a shared folder.
	temp := path + "." + rand.Text() + ".incomplete"
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp) }()
	_, err = f.Write(data)
	if err := cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(temp, path)
}
