package endpoint

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"example.com/parley/internal/address"
	"example.com/parley/internal/llmapi"
)

const (
	longSecret  = 8 // bytes: so long a value is hidden wherever it stands
	shortSecret = 4 // a shorter one is hidden only after its name
)

// secret is a value that a server might echo. If it is short, it is hidden only as a whole word.
type secret struct{ text, shown string }

// secrets are sorted longest first.
type secrets []secret

var (
	credentialName = regexp.MustCompile(`(?i)auth|key|token|secret|pass|cookie|sig|credential|code`)
	publicHeader   = regexp.MustCompile(`(?i)^(accept.*|content-type|connection|host|user-agent)$`)
	// placeholder matches the everyday words that stand for a key where none is needed.
	placeholder = regexp.MustCompile(`(?i)^(none|null|empty|dummy|test|token|ollama)$`)
)

func findSecrets(config Config) secrets {
	var s secrets
	s.add("key", config.APIKey)
	for _, value := range config.Secrets {
		s.add("secret", value)
	}
	for name, values := range config.Header {
		if !publicHeader.MatchString(name) {
			for _, value := range values {
				s.addHeader(name, value)
			}
		}
	}
	if route, _ := parsePath(config.Path); route != nil {
		s.addURL(route)
	}
	for _, raw := range config.URLs {
		if u, err := address.Parse(raw); err == nil {
			s.addURL(u)
			if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: u}); proxy != nil {
				s.addURL(proxy)
			}
		}
	}
	return s.sorted()
}

// with returns s and the values of a header. It leaves s as it is.
func (s secrets) with(name string, values ...string) secrets {
	var more secrets
	for _, value := range slices.Compact(values) {
		more.add(name, value)
	}
	if len(more) == 0 {
		return s
	}
	return append(more, s...).sorted()
}

func (s secrets) sorted() secrets {
	slices.SortFunc(s, func(a, b secret) int {
		if longer := len(b.text) - len(a.text); longer != 0 {
			return longer
		}
		return strings.Compare(a.text, b.text)
	})
	return slices.Compact(s)
}

func (s *secrets) addHeader(name, value string) {
	s.add(name, value)
	if _, password, ok := (&http.Request{Header: http.Header{"Authorization": {value}}}).BasicAuth(); ok {
		s.add("password", password)
	}
	if credentialName.MatchString(name) {
		for item := range strings.SplitSeq(value, ";") {
			s.add(name, item[strings.LastIndexByte(item, ' ')+1:]) // without "Bearer "
			if _, cookie, ok := strings.Cut(item, "="); ok && len(cookie) >= longSecret {
				s.add(name, cookie)
			}
		}
	}
}

func (s *secrets) addURL(u *url.URL) {
	if u.User != nil {
		password, ok := u.User.Password()
		s.add("password", base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
		if !ok {
			password = u.User.Username() // a token in the user's place
		}
		s.add("password", password)
	}
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		name, value, _ := strings.Cut(pair, "=")
		s.add(name, value)
		if plain, err := url.QueryUnescape(value); err == nil {
			s.add(name, plain)
		}
	}
}

// add takes a value in each form that it may come back in.
func (s *secrets) add(name, value string) {
	if value = strings.TrimSpace(value); value == "" {
		return
	}
	mixed := strings.ContainsFunc(value, unicode.IsLetter) && strings.ContainsFunc(value, unicode.IsDigit)
	distinctive := mixed || credentialName.MatchString(name) && !placeholder.MatchString(value)
	if len(value) < shortSecret || len(value) < longSecret && !distinctive {
		for _, label := range []string{name + "=", name + ": ", strings.ToLower(name) + ": ", "Bearer "} {
			*s = append(*s, secret{label + value, label + "***"})
		}
		return
	}
	inJSON := string(llmapi.AppendEscaped(nil, value))
	for _, form := range []string{value, url.QueryEscape(value), inJSON, strings.ReplaceAll(inJSON, "/", `\/`)} {
		*s = append(*s, secret{form, "***"})
	}
}

// hide replaces each secret in text.
func (s secrets) hide(text string) string {
	for _, secret := range s {
		if len(secret.text) >= longSecret && secret.shown == "***" {
			text = strings.ReplaceAll(text, secret.text, secret.shown)
		} else if strings.Contains(text, secret.text) {
			text = replaceWord(text, secret.text, secret.shown)
		}
	}
	return text
}

// replaceWord replaces word wherever no letter or digit adjoins it.
func replaceWord(text, word, with string) string {
	joins := func(i int) bool {
		return i >= 0 && i < len(text) && text[i] <= unicode.MaxASCII && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	var out strings.Builder
	for i := 0; i < len(text); {
		if strings.HasPrefix(text[i:], word) && !joins(i-1) && !joins(i+len(word)) {
			out.WriteString(with)
			i += len(word)
		} else {
			out.WriteByte(text[i])
			i++
		}
	}
	return out.String()
}

// clean makes a server's text safe to show: one short line, with no secret and no escape code.
func (s secrets) clean(text string) string {
	text = s.hide(text)
	const longest = 400
	if len(text) > longest {
		text = text[:longest] + "…"
	}
	text = strings.ToValidUTF8(text, "")
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}
