package workload

import (
	"slices"

	"example.com/parley/dataset"
	"example.com/parley/internal/task"
	"example.com/parley/internal/words"
)

// withPassPictures gives a task made-up pictures that only this pass has. New words before
// a picture are not enough, because servers also cache each picture by its content.
func withPassPictures(root dataset.Session, pass uint64) dataset.Session {
	if !hasPictures(root) {
		return root
	}
	return task.Map(root, func(s *dataset.Session) {
		for n := range s.Turns {
			input := slices.Clone(s.Turns[n].Input)
			for i := range input {
				input[i].Pictures = slices.Clone(input[i].Pictures)
				for j := range input[i].Pictures {
					p := &input[i].Pictures[j]
					if p.Key == 0 {
						p.Key = words.Key(s.ID, uint64(n), uint64(i), uint64(j))
					}
					p.Key = words.Key("pass", pass, p.Key)
				}
			}
			s.Turns[n].Input = input
		}
	})
}

func hasPictures(root dataset.Session) bool {
	for s := range task.Sessions(root) {
		for n := range s.Turns {
			if slices.ContainsFunc(s.Turns[n].Input, func(m dataset.Message) bool { return len(m.Pictures) > 0 }) {
				return true
			}
		}
	}
	return false
}

// pictures adds nothing for a message without any, so that its digest is that of earlier releases.
func (f fields) pictures(pictures []dataset.Picture) fields {
	for _, p := range pictures {
		f = append(f, '#').text(p.Format).number(int64(p.Width)).number(int64(p.Height)).number(int64(p.Key)).text(p.Data)
	}
	return f
}
