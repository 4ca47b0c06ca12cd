package sim

import (
	"cmp"
	"encoding/base64"
	"hash/maphash"
	"image"
	_ "image/jpeg" // for DecodeConfig
	_ "image/png"  // for DecodeConfig
	"strconv"
	"strings"

	json "github.com/goccy/go-json"
)

const (
	patchSide        = 32 // pixels; each patch of a picture is a token
	maxPictureTokens = 16384
)

// pictureFields are the fields of a content part that hold a picture, in any of the APIs.
type pictureFields struct {
	ImageURL imageURL `json:"image_url"`
	Source   struct {
		Data string `json:"data"`
	} `json:"source"`
}

// imageURL is an object in chat completions, and a string in Responses.
type imageURL struct {
	URL string `json:"url"`
}

func (u *imageURL) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &u.URL)
	}
	type object imageURL
	return json.Unmarshal(data, (*object)(u))
}

var pictureSeed = maphash.MakeSeed()

// addPicture adds the tokens of a PNG or JPEG in base64, which only the same bytes share. Any other picture has none.
func (s *sequence) addPicture(p pictureFields) {
	_, data, _ := strings.Cut(p.ImageURL.URL, ";base64,")
	if data = cmp.Or(data, p.Source.Data); data == "" {
		return
	}
	size, _, err := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))
	if err != nil {
		return
	}
	token := "<picture " + strconv.FormatUint(maphash.String(pictureSeed, data), 36)
	for range min(((size.Width+patchSide-1)/patchSide)*((size.Height+patchSide-1)/patchSide), maxPictureTokens) {
		s.addToken(token)
	}
}
