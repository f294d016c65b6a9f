package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

const (
	// startTimeout is far above the usual few seconds, because tests share machines with compilers.
	startTimeout = 3 * time.Minute
	tailLines    = 25
)

// Process is a child that logs to a file and, on Linux, dies with this process.
type Process struct {
	name    string
	logPath string
	cmd     *exec.Cmd
	done    chan struct{}
	err     error // Set before done closes.
}

// StartProcess runs a program with exactly the given environment, and appends its output to the log.
func StartProcess(program string, args, env []string, logPath string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }() // The child has its own copy.

	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = env, log, log, childAttributes()
	p := &Process{name: filepath.Base(program), logPath: logPath, cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The kernel kills the child when the thread that started it ends, so that thread is held.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", p.name, err)
	}
	return p, nil
}

// Await polls until ready returns nil. If the process exits or takes too long, the error quotes its log.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	return p.awaitEvery(ctx, 100*time.Millisecond, ready)
}

func (p *Process) awaitEvery(ctx context.Context, pause time.Duration, ready func(context.Context) error) error {
	deadline := time.After(startTimeout)
	for {
		attempt, cancel := context.WithTimeout(ctx, 10*time.Second)
		err := ready(attempt)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w", p.name, ctx.Err())
		case <-p.done:
			return fmt.Errorf("%s ended (%s); its log ends:\n%s", p.name, p.cmd.ProcessState, p.Tail())
		case <-deadline:
			return fmt.Errorf("%s is not ready after %s: %w; its log ends:\n%s", p.name, startTimeout, err, p.Tail())
		case <-time.After(pause):
		}
	}
}

// PID returns the process' ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait blocks until the process ends, and returns nil if its exit code was zero.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Stop sends a signal and waits. A process that outlasts the grace period is killed, which is an error.
func (p *Process) Stop(signal os.Signal, grace time.Duration) error {
	_ = p.cmd.Process.Signal(signal) // Fails only if it has ended already.
	select {
	case <-p.done:
		return p.err
	case <-time.After(grace):
		p.Kill()
		return fmt.Errorf("%s was still running %s after the signal %q", p.name, grace, signal)
	}
}

// Kill ends the process without warning, and waits for it.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // Fails only if it has ended already.
	<-p.done
}

// Pause freezes the process, as a stalled machine would.
func (p *Process) Pause() { _ = p.cmd.Process.Signal(syscall.SIGSTOP) }

// Resume undoes Pause.
func (p *Process) Resume() { _ = p.cmd.Process.Signal(syscall.SIGCONT) }

// Log returns all that the process has printed.
func (p *Process) Log() string {
	data, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(data)
}

// Tail returns the last lines of the log.
func (p *Process) Tail() string {
	lines := strings.Split(strings.TrimSpace(p.Log()), "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}
