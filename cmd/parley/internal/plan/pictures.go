package plan

import (
	"example.com/parley/cmd/parley/internal/cli"
	"example.com/parley/dataset"
	"example.com/parley/internal/picture"
	"example.com/parley/synth"
)

// pictureFlags add made-up pictures to synthetic sessions.
type pictureFlags struct {
	WidthMean    cli.Optional[float64] `name:"image-width-mean" default:"0" help:"Width of the pictures in each turn, in pixels. 0 sends none."`
	WidthStddev  cli.Optional[float64] `name:"image-width-stddev" default:"0" help:"Its standard deviation."`
	HeightMean   cli.Optional[float64] `name:"image-height-mean" default:"0" help:"Height of the pictures, in pixels."`
	HeightStddev cli.Optional[float64] `name:"image-height-stddev" default:"0" help:"Its standard deviation."`
	Format       string                `name:"image-format" enum:"png,jpeg" default:"png" help:"The pictures' format: png or jpeg."`
	Count        int                   `name:"batch-size-image" aliases:"image-batch-size" default:"1" help:"Pictures in a turn."`
}

// spec returns the pictures to add, whose Count is 0 if there are none.
func (f *pictureFlags) spec(p *planner, seed uint64) (spec synth.Pictures, err error) {
	switch wide, high := f.WidthMean.Value > 0, f.HeightMean.Value > 0; {
	case wide != high:
		return spec, usagef("a picture needs both --image-width-mean and --image-height-mean above 0; give both, or neither for text alone")
	case !wide:
		p.noteUnused("there are no pictures without --image-width-mean and --image-height-mean",
			"image-width-stddev", "image-height-stddev", "image-format", "batch-size-image")
		return spec, nil
	case f.Count > picture.MaxCount:
		return spec, usagef("--batch-size-image %d is above the limit of %d; lower it", f.Count, picture.MaxCount)
	case f.Count == 0:
		p.noteUnused("--batch-size-image is 0", "image-width-mean", "image-height-mean")
	}
	spec = synth.Pictures{Seed: seed, Count: f.Count, Format: f.Format}
	for _, q := range []quantity{
		{name: "image-width", mean: &f.WidthMean, stddev: &f.WidthStddev, dist: &spec.Width, limit: picture.MaxSide},
		{name: "image-height", mean: &f.HeightMean, stddev: &f.HeightStddev, dist: &spec.Height, limit: picture.MaxSide},
	} {
		if err := q.set(p, synth.Normal); err != nil {
			return spec, err
		}
	}
	return spec, nil
}

// addPictures gives synthetic sessions their pictures.
func (f *workloadFlags) addPictures(p *planner, s *sessions) error {
	if s.pass != nil {
		p.noteUnused("a file gives its own pictures, with the key image",
			"image-width-mean", "image-width-stddev", "image-height-mean", "image-height-stddev", "image-format", "batch-size-image")
		return nil
	}
	spec, err := f.Synth.Pictures.spec(p, s.seed)
	for _, src := range []*dataset.Source{&s.source, &s.sample, &s.warmup} {
		if *src != nil {
			*src = synth.WithPictures(*src, spec)
		}
	}
	return err
}
