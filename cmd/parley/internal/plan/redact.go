package plan

import (
	"encoding/json"
	"regexp"
	"strings"

	"example.com/parley/cmd/parley/internal/cli"
)

var (
	// secretName errs towards hiding: any key or token is a secret, unless harmlessName says what else it is.
	secretName = regexp.MustCompile(`(?i)secret|passw|passphrase|credential|authoriz|cookie|signature|connection.?string|` +
		`(api|access|private).?key|(access|auth|api).?token|(key|token|auth|bearer|jwt|pwd|headers)([_.-]?(\d+|value))?$|(^|[_.-])(pass|pat|sig)$`)
	harmlessName = regexp.MustCompile(`(?i)(^|[_.-])((eos|bos|eot|pad|unk|sep|mask|stop|start|end|special|image|first|last|per|max|min)[_-]?token|` +
		`(cache|routing)[_-]?key)$`)
	// urlWithSecret matches a URL that has a user or a query.
	urlWithSecret = regexp.MustCompile(`^\w[\w+.-]*://([^/\s]*@|\S*\?)`)
)

func isSecretName(name string) bool {
	name = strings.TrimSpace(name)
	return secretName.MatchString(name) && !harmlessName.MatchString(name)
}

// redactField hides the secrets in one value of --extra-inputs, which is NAME:VALUE or a JSON object.
func redactField(text string) string {
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		public, _ := splitSecrets(text)
		return public
	}
	if name, value, ok := strings.Cut(text, ":"); ok && isSecretName(name) && value != "true" && value != "false" {
		return name + ":" + cli.Redacted
	}
	return text
}

// secretValues returns what redactField hides in a JSON object.
func secretValues(object json.RawMessage) []string {
	_, secrets := splitSecrets(string(object))
	return secrets
}

// splitSecrets takes out of a JSON text every string and number under a secret name, at any depth,
// and the credentials of URLs. The rest stays as it was written.
func splitSecrets(text string) (public string, secrets []string) {
	if !json.Valid([]byte(text)) {
		return cli.Redacted, nil
	}
	r := redactor{text: text, decoder: json.NewDecoder(strings.NewReader(text))}
	r.decoder.UseNumber()
	r.value(false)
	return r.public + text[r.copied:], r.secrets
}

// redactor walks a valid JSON text, so its decoder cannot fail.
type redactor struct {
	text    string
	decoder *json.Decoder
	public  string // text[:copied], without its secrets
	copied  int
	secrets []string
}

func (r *redactor) value(secret bool) {
	start := len(r.text) - len(strings.TrimLeft(r.text[r.decoder.InputOffset():], ":, \t\r\n"))
	token, _ := r.decoder.Token()
	switch token := token.(type) {
	case json.Delim:
		for r.decoder.More() {
			var name string
			if token == '{' {
				key, _ := r.decoder.Token()
				name, _ = key.(string)
			}
			r.value(secret || isSecretName(name))
		}
		_, _ = r.decoder.Token()
	case json.Number:
		if secret {
			r.replace(start, token.String(), cli.Redacted)
		}
	case string:
		if secret {
			r.replace(start, token, cli.Redacted)
		} else if urlWithSecret.MatchString(token) {
			r.replace(start, token, cli.RedactURL(token))
		}
	}
}

// replace puts shown in place of the value just read, which began at start.
func (r *redactor) replace(start int, value, shown string) {
	quoted, _ := json.Marshal(shown) // a string always encodes
	r.public += r.text[r.copied:start] + string(quoted)
	r.copied = int(r.decoder.InputOffset())
	r.secrets = append(r.secrets, value)
	if scheme, credential, ok := strings.Cut(value, " "); ok && (scheme == "Bearer" || scheme == "Basic") {
		r.secrets = append(r.secrets, credential)
	}
}
