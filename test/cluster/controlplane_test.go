//go:build cluster && linux

package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"example.com/parley/test/internal/harness"
)

const kubeconfig = `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test, namespace: parley}}]
clusters: [{name: test, cluster: {server: "https://127.0.0.1:%s", certificate-authority: certs/apiserver.crt}}]
users: [{name: test, user: {token: %s}}]
`

// startKubernetes starts etcd, the API server and the Job controller. With no kubelet, pods are made but never run.
// kubectl then works in a namespace that enforces the restricted Pod Security level.
func (s *site) startKubernetes(t *testing.T) {
	t.Helper()
	etcd, bin := os.Getenv("ETCD"), os.Getenv("KUBERNETES_BIN")
	if etcd == "" || bin == "" {
		t.Fatal("ETCD or KUBERNETES_BIN is not set: run make test-cluster")
	}
	ports := harness.FreePorts(t, 3)
	clients, peers, port := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1], ports[2]
	s.Daemon(t, etcd, "--data-dir="+s.Path("etcd"), "--listen-client-urls="+clients, "--advertise-client-urls="+clients,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers)

	token, key := rand.Text(), s.Write(t, "accounts.key", newKey(t))
	s.Daemon(t, filepath.Join(bin, "kube-apiserver"), "--etcd-servers="+clients,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port,
		"--endpoint-reconciler-type=none", "--cert-dir="+s.Path("certs"), "--authorization-mode=RBAC",
		"--token-auth-file="+s.Write(t, "tokens.csv", token+",test,test,system:masters\n"),
		"--service-account-key-file="+key, "--service-account-signing-key-file="+key, "--service-account-issuer=test")
	config := s.Write(t, "kubeconfig", fmt.Sprintf(kubeconfig, port, token))
	s.Env = append(s.Env, "KUBECONFIG="+config)
	s.Await(t, "the API server", func() bool {
		_, err := s.Try(kubectl(), "get", "--raw=/readyz")
		return err == nil
	})

	s.Daemon(t, filepath.Join(bin, "kube-controller-manager"), "--kubeconfig="+config, "--controllers=job-controller",
		"--secure-port=0", "--leader-elect=false")
	s.Run(t, kubectl(), "create", "namespace", "parley")
	s.Run(t, kubectl(), "label", "namespace", "parley",
		"pod-security.kubernetes.io/enforce=restricted", "pod-security.kubernetes.io/warn=restricted")
	s.Run(t, kubectl(), "create", "serviceaccount", "default")
}

func kubectl() string { return filepath.Join(os.Getenv("KUBERNETES_BIN"), "kubectl") }

func newKey(t *testing.T) string {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Must(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	harness.Must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}))
}
