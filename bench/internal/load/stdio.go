package load

import (
	"bufio"
	"fmt"
	"os"
	"time"
)

// Pipe returns the Source that makes call over and over on a server's standard
// input and output, in the stateless era. One goroutine writes a request for
// each reply that it reads, so [InFlight] requests must fit in the pipe.
func Pipe(stdin, stdout *os.File, call Call) Source {
	p := &pipe{
		stdin: stdin, stdout: stdout, lines: bufio.NewReaderSize(stdout, 64<<10),
		request: newForm(append(call.request(true), '\n'), []byte(Serial)),
		reply:   newChecker(call.Want, 0),
		open:    map[[len(Serial)]byte]time.Time{},
	}
	return p.run
}

type pipe struct {
	stdin, stdout *os.File
	lines         *bufio.Reader
	request       form
	reply         *checker
	open          map[[len(Serial)]byte]time.Time
}

func (p *pipe) run(d time.Duration) (Sample, error) {
	start := time.Now()
	if err := p.stdout.SetDeadline(start.Add(d + patience)); err != nil {
		return Sample{}, err
	}
	var latencies []time.Duration
	for more := true; more || len(p.open) > 0; more = time.Since(start) < d {
		for more && len(p.open) < InFlight {
			if err := p.send(); err != nil {
				return Sample{}, err
			}
		}
		latency, err := p.receive()
		if err != nil {
			return Sample{}, err
		}
		latencies = append(latencies, latency)
	}
	return summarize(time.Since(start), latencies), nil
}

func (p *pipe) send() error {
	var serial [len(Serial)]byte
	NextSerial(serial[:0])
	p.open[serial] = time.Now()
	_, err := p.stdin.Write(p.request.stamp(serial[:]))
	return err
}

func (p *pipe) receive() (time.Duration, error) {
	line, err := p.lines.ReadSlice('\n')
	if err != nil {
		return 0, err
	}
	var serial [len(Serial)]byte
	copy(serial[:], SerialOf(line))
	sent, ok := p.open[serial]
	if !ok {
		return 0, fmt.Errorf("a reply to no open call: %.400q", line)
	}
	delete(p.open, serial)
	return time.Since(sent), p.reply.check(line, serial[:])
}
