package dataset

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	_ "image/jpeg" // for DecodeConfig
	_ "image/png"  // for DecodeConfig
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"example.com/parley/dataset/internal/rows"
	"example.com/parley/internal/picture"
)

// pictureFiles reads the pictures that rows name, each of them once.
type pictureFiles struct {
	folder string // of the dataset; empty for standard input
	byName map[string]Picture
	bytes  int64 // held by all the pictures read
}

// read reads the value of "image" or "images": a picture or a list of them.
func (files *pictureFiles) read(v rows.Value, what string) (pictures []Picture, err error) {
	var p Picture
	switch contents := v.Member("contents"); {
	case v[0] == '[':
		lists, err := rows.List(v, what, func(v rows.Value) ([]Picture, error) { return files.read(v, what+"[]") })
		return slices.Concat(lists...), err
	case contents != nil: // AIPerf's named list
		return files.read(contents, what+".contents")
	case v[0] == '{':
		p, err = readPictureRecipe(v, what)
	case v[0] == '"' && v.Plain() == "":
		return nil, nil
	case v[0] == '"':
		if p, err = files.named(v.Plain()); err != nil {
			err = fmt.Errorf("%s %v: %w", what, v, err)
		}
	default:
		err = fmt.Errorf(`%s is %v; write a file's path, or a size such as {"width": 512, "height": 512}`, what, v)
	}
	return []Picture{p}, err
}

func readPictureRecipe(v rows.Value, what string) (Picture, error) {
	p := Picture{Format: "png"}
	side := func(f rows.Field) (int, error) {
		n, err := f.Tokens(what)
		if err != nil {
			err = fmt.Errorf("%s.%s is %v; write a whole number of pixels from 1 to %d", what, f.Key(), f.Value, picture.MaxSide)
		}
		return int(n), err
	}
	err := v.EachField(what, func(f rows.Field) (err error) {
		switch f.Key() {
		case "width":
			p.Width, err = side(f)
		case "height":
			p.Height, err = side(f)
		case "format":
			p.Format, err = f.Text(what + ".format")
		case "key":
			p.Key, err = readKey(f.Value, what+".key")
		default:
			err = unknownKey(what, f.Key(), "width, height, format or key")
		}
		return err
	})
	if err == nil {
		err = picture.Check(p.Format, p.Width, p.Height)
	}
	return p, err
}

// named returns the picture at a path or in a data URL.
func (files *pictureFiles) named(name string) (p Picture, err error) {
	if p, known := files.byName[name]; known {
		return p, nil
	}
	var data []byte
	switch _, encoded, found := strings.Cut(name, ";base64,"); {
	case found && strings.HasPrefix(name, "data:"):
		if data, err = base64.StdEncoding.DecodeString(encoded); err != nil {
			return p, errors.New("its data is not base64; encode the picture again")
		}
	case strings.Contains(name, "://"):
		return p, errors.New("it is a URL, and Parley downloads no pictures; save it in the dataset's folder, and give its path")
	default:
		if data, err = files.readFile(name); err != nil {
			return p, err
		}
	}
	if p.Format, err = pictureFormat(data); err != nil {
		return p, err
	}
	p.Data = base64.StdEncoding.EncodeToString(data)
	if files.byName == nil {
		files.byName = map[string]Picture{}
	}
	files.byName[name], files.bytes = p, files.bytes+int64(len(name)+len(p.Data))
	return p, nil
}

var errPictureTooLarge = fmt.Errorf("it is larger than the limit of %d MiB; shrink it", picture.MaxFileBytes>>20)

func pictureFormat(data []byte) (string, error) {
	if len(data) > picture.MaxFileBytes {
		return "", errPictureTooLarge
	}
	_, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || format != "png" && format != "jpeg" {
		return "", errors.New("it is neither a PNG nor a JPEG; convert it to one")
	}
	return format, nil
}

// readFile stays inside the folder, so that a dataset from someone else cannot send the user's other files to a server.
func (files *pictureFiles) readFile(name string) ([]byte, error) {
	if files.folder == "" {
		return nil, errors.New("a path works only as a row's own image, in a dataset that is a file; move it there, or give a data URL")
	}
	folder, err := filepath.Abs(files.folder)
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	if err != nil {
		return nil, err
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(folder, name)
	}
	path, err := filepath.EvalSymlinks(name)
	if err != nil {
		return nil, fmt.Errorf("%w; give a path from the dataset's folder", err)
	}
	if within, err := filepath.Rel(folder, path); err != nil || !filepath.IsLocal(within) {
		return nil, fmt.Errorf("it lies outside the dataset's folder, %s; copy it there", folder)
	}
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not an ordinary file; name a PNG or a JPEG")
	case info.Size() > picture.MaxFileBytes:
		return nil, errPictureTooLarge
	}
	return os.ReadFile(path)
}

// addPictures puts a row's own pictures in its last message.
func (r *row) addPictures(pictures []Picture) error {
	if len(pictures) > 0 {
		if r.details == nil {
			r.details = new(rowDetails)
		}
		r.details.pictures = pictures
		if r.details.messages != nil && len(r.details.messages) == 0 {
			return errors.New("the row has pictures but no message to hold them; add one")
		}
	}
	if r.details == nil {
		return nil
	}
	if r.details.messages == nil {
		return checkPlace(Message{Role: "user", Pictures: pictures})
	}
	for _, m := range r.details.withPictures(r.details.input(Message{})) {
		if err := checkPlace(m); err != nil {
			return err
		}
	}
	return nil
}

// withPictures adds the row's own pictures to input, which it may change.
func (a *rowDetails) withPictures(input []Message) []Message {
	if len(a.pictures) > 0 {
		last := &input[len(input)-1]
		last.Pictures = slices.Concat(last.Pictures, a.pictures)
	}
	return input
}

// checkPlace refuses a message that cannot hold its pictures.
func checkPlace(m Message) error {
	switch n := len(m.Pictures); {
	case n > picture.MaxCount:
		return fmt.Errorf("a message has %d pictures; give at most %d", n, picture.MaxCount)
	case n > 0 && (m.Role != "user" || len(m.Extra) > 0 && rows.Value(m.Extra).Member("content") != nil):
		return errors.New("only a user's message of plain text can have pictures; move them to one")
	}
	return nil
}

// checkPictures refuses pictures that Open would refuse, or read as others.
func checkPictures(m Message) error {
	for _, p := range m.Pictures {
		if p.Data == "" {
			if err := picture.Check(p.Format, p.Width, p.Height); err != nil {
				return err
			}
		} else if read, err := new(pictureFiles).named(p.dataURL()); err != nil || read != p {
			return errors.New("a picture is neither a file nor a recipe; set Format and either its Data in base64, or Width and Height")
		}
	}
	return checkPlace(m)
}

func (p Picture) dataURL() string { return "data:image/" + p.Format + ";base64," + p.Data }

// picturesSize leaves out the data, which rows may share.
func picturesSize(pictures []Picture) int { return len(pictures) * int(unsafe.Sizeof(Picture{})) }

// encodePictures writes a file as a data URL, so that the dataset can be moved.
func encodePictures(pictures []Picture) (list []json.RawMessage) {
	for _, p := range pictures {
		if p.Data != "" {
			list = append(list, json.RawMessage(`"`+p.dataURL()+`"`))
			continue
		}
		recipe := fmt.Appendf(nil, `{"width":%d,"height":%d,"format":%q`, p.Width, p.Height, p.Format)
		if p.Key != 0 {
			recipe = fmt.Appendf(recipe, `,"key":"%d"`, p.Key)
		}
		list = append(list, append(recipe, '}'))
	}
	return list
}

// setPictures writes the pictures of the last message as the row's own, and returns input without them.
func (r *rowJSON) setPictures(input []Message) []Message {
	last := len(input) - 1
	if last < 0 || len(input[last].Pictures) == 0 {
		return input
	}
	input = slices.Clone(input)
	r.Images, input[last].Pictures = encodePictures(input[last].Pictures), nil
	return input
}
