package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/fleetgraph/fleetgraph/lab"
)

// engine is a SQL database that serves as a baseline.
type engine struct {
	// title names it in the report.
	title string
	// load returns the statements that fill a table from its file.
	load func(t flatTable, dir string) string
	// each and median are the targets for one question and for the suite, or nil.
	each, median *target
}

// engines holds them by the name of their shell.
var engines = map[string]engine{
	"duckdb": {title: "DuckDB", each: atMost(3), median: atMost(1), load: func(t flatTable, dir string) string {
		return fmt.Sprintf("COPY %s FROM '%s' (HEADER false, AUTO_DETECT false, NULLSTR 'NULL');", t.name, t.path(dir))
	}},
	"sqlite3": {title: "SQLite with indexes", load: func(t flatTable, dir string) string {
		statements := fmt.Sprintf(".import --csv '%s' %s\n", t.path(dir), t.name)
		if t.indexes == nil {
			return statements
		}
		for i, columns := range append([]string{placeColumns}, t.indexes...) {
			statements += fmt.Sprintf("CREATE INDEX %s_%d ON %[1]s (%[3]s);", t.name, i, columns)
		}
		return statements + "ANALYZE " + t.name + ";"
	}},
}

// database is an engine's shell that holds flatTables in memory.
type database struct {
	engine
	process *exec.Cmd
	in      io.Writer
	out     *bufio.Scanner
	errors  strings.Builder
}

// openDatabase loads the tables in dir. The caller must close the database.
func openDatabase(ctx context.Context, shell, dir string) (*database, error) {
	path, err := lab.InstallSQLShell(ctx, shell, os.Stderr)
	if err != nil {
		return nil, err
	}
	db := &database{engine: engines[shell], process: exec.CommandContext(ctx, path, "-batch", "-bail", "-init", os.DevNull)}
	db.process.Stderr = &db.errors
	in, inErr := db.process.StdinPipe()
	out, outErr := db.process.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if err := db.process.Start(); err != nil {
		return nil, err
	}
	db.in, db.out = in, bufio.NewScanner(out)
	script := []string{".mode list", ".headers off", `.nullvalue ""`}
	for _, t := range flatTables {
		var columns []string
		for name := range strings.FieldsSeq("cluster namespace name " + t.texts) {
			columns = append(columns, name+" TEXT")
		}
		for name := range strings.FieldsSeq(t.numbers) {
			columns = append(columns, name+" BIGINT")
		}
		script = append(script, fmt.Sprintf("CREATE TABLE %s (%s);", t.name, strings.Join(columns, ", ")), db.load(t, dir))
	}
	if _, _, err := db.run(strings.Join(script, "\n")); err != nil {
		db.close()
		return nil, err
	}
	return db, nil
}

func (db *database) close() {
	_ = db.process.Process.Kill() // It may have ended.
	_ = db.process.Wait()
}

// run returns the rows of some statements, and the time until the last of them. The shells' own timers count only
// whole milliseconds.
func (db *database) run(statements string) (rows [][]string, took time.Duration, err error) {
	const end = "end-of-answer"
	var lines []string
	started := time.Now()
	_, err = io.WriteString(db.in, statements+"\n.print "+end+"\n")
	for err == nil && db.out.Scan() {
		if db.out.Text() != end {
			lines = append(lines, db.out.Text())
			continue
		}
		took = time.Since(started)
		for _, line := range lines {
			rows = append(rows, strings.Split(line, "|"))
		}
		return rows, took, nil
	}
	db.close() // Its errors are complete only then.
	return nil, 0, errors.Join(fmt.Errorf("%s ended: %s", db.title, &db.errors), err)
}
