package runner

import (
	"io"
	"os"
	"path/filepath"
	"strconv"

	"example.com/parley/session"
)

// Series keeps repeats of a run in the folders 1, 2 and so on, within the folder that a single run would have.
// It claims that folder as a whole, so that no earlier or simultaneous run is taken for one of them.
type Series struct {
	Dir string // set by the first run

	runs    int
	release func()
}

// Add returns cfg as a run of the series.
func (s *Series) Add(cfg Config) Config {
	alone := cfg.Dir
	cfg.Dir = func(models []string) Folder {
		folder := alone(models)
		folder.Series = s
		return folder
	}
	return cfg
}

// Close lets other runs use the folder.
func (s *Series) Close() {
	if s.release != nil {
		s.release()
	}
}

// next is Folder.claim for a run of the series.
func (s *Series) next(f Folder, runID string, log io.Writer) (dir string, release func(), err error) {
	if s.release == nil {
		f.Series = nil
		if s.Dir, s.release, err = f.claim(runID, session.Shard{}, log); err != nil {
			return "", nil, err
		}
	}
	s.runs++
	dir = filepath.Join(s.Dir, strconv.Itoa(s.runs))
	return dir, func() {}, os.Mkdir(dir, 0o777)
}
