package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

// predict plays an hour of chat against the example profile, on two fleets with the same load for each replica.
func (d *driver) predict() error {
	few, err := d.tryPrediction(2000, 8)
	if err != nil {
		return err
	}
	many, err := d.tryPrediction(20_000, 80)
	if err != nil {
		return err
	}
	d.atMost("CPU of 2,000 users, s", few.cpu.Seconds(), 5)
	d.atMost("peak memory of 2,000 users, MB", few.megabytes(), 500)
	d.atMost("CPU of 20,000 users, against 2,000", many.cpu.Seconds()/few.cpu.Seconds(), 12)
	d.atMost("peak memory of 20,000 users, against 2,000", many.megabytes()/few.megabytes(), 12)
	return nil
}

func (d *driver) tryPrediction(users, replicas int) (usage, error) {
	cmd := exec.Command(d.parleyPath, "profile", "--predict", filepath.Join("examples", "server.json"), "--preset", "chat", "--duration", "1h",
		"--session-concurrency", strconv.Itoa(users), "--replicas", strconv.Itoa(replicas), "--artifact-dir", d.dir)
	u, err := measureOn(d.clientCore, cmd)
	if err != nil {
		return u, fmt.Errorf("%v: %w", cmd, err)
	}
	note("%d users on %d replicas: %v of CPU in %v, %.0f MB", users, replicas, u.cpu.Round(time.Millisecond), u.wall.Round(time.Millisecond), u.megabytes())
	return u, nil
}
