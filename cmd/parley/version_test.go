package main

import (
	"runtime/debug"
	"testing"
)

func TestVersionLine(t *testing.T) {
	stamped := []debug.BuildSetting{{Key: "vcs", Value: "git"}, {Key: "vcs.revision", Value: "0123456789abcdef0123456789abcdef01234567"}}
	for want, info := range map[string]debug.BuildInfo{
		"parley v1.2.0 (commit 0123456789ab)":       {Main: debug.Module{Version: "v1.2.0"}, Settings: stamped},
		"parley v1.2.0+dirty (commit 0123456789ab)": {Main: debug.Module{Version: "v1.2.0+dirty"}, Settings: stamped},
		"parley v1.2.0 (commit unknown)":            {Main: debug.Module{Version: "v1.2.0"}},
		"parley devel (commit unknown)":             {Main: debug.Module{Version: "(devel)"}},
	} {
		if got := versionLine(&info); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
