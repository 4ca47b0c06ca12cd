package wire

import "regexp"

// NeedsCertificate says what to do when a server does not take the client's certificate, or the lack of one.
const NeedsCertificate = "the server wants a client certificate that it trusts: give one with --client-cert and --client-key"

// certificateAlert matches by text, because crypto/tls exports no type for the alerts that it receives.
var certificateAlert = regexp.MustCompile(`remote error: tls: [a-z ]*certificate`)

// RefusedCertificate reports whether err is a server's TLS alert about the client's certificate.
func RefusedCertificate(err error) bool { return certificateAlert.MatchString(err.Error()) }
