// Command chart draws the table of Kafka's and Penstock's figures in docs/performance.md:
//
//	go run ./test/bench/chart < docs/performance.md > docs/performance.svg
package main

import (
	"errors"
	"fmt"
	"html"
	"io"
	"log"
	"os"
	"strconv"
	"strings"
)

const (
	header = "| Work | Penstock MB/s | Kafka MB/s | Penstock CPU s/GB | Kafka CPU s/GB |"

	top, rowHeight, barHeight        = 70, 40, 14
	labelWidth, panelWidth, barWidth = 230, 320, 250
)

var (
	brokers = [2]struct{ name, colour string }{{"Penstock", "#0b66c3"}, {"Apache Kafka", "#9aa5b1"}}
	panels  = [2]string{"MB/s (more is better)", "CPU seconds per GB (fewer is better)"}
)

type row struct {
	work    string
	figures [len(panels)][len(brokers)]float64
}

func main() {
	page, err := io.ReadAll(os.Stdin)
	rows, unreadable := readTable(string(page))
	if err := errors.Join(err, unreadable); err != nil {
		log.Fatal(err)
	}
	fmt.Print(draw(rows))
}

func readTable(page string) (rows []row, err error) {
	_, table, found := strings.Cut(page, header+"\n")
	if !found {
		return nil, errors.New("the page has no table that starts " + header)
	}
	table, _, _ = strings.Cut(table, "\n\n")
	for _, line := range strings.Split(strings.TrimSpace(table), "\n")[1:] {
		cells := strings.Split(strings.Trim(line, "| "), " | ")
		if len(cells) != 1+len(panels)*len(brokers) {
			return nil, fmt.Errorf("%s: expected a name and four figures", line)
		}
		r := row{work: cells[0]}
		for i, cell := range cells[1:] {
			if r.figures[i/len(brokers)][i%len(brokers)], err = strconv.ParseFloat(strings.ReplaceAll(cell, ",", ""), 64); err != nil {
				return nil, fmt.Errorf("%s: %w", line, err)
			}
		}
		rows = append(rows, r)
	}
	return rows, nil
}

type picture struct{ strings.Builder }

func (p *picture) text(x, y int, text string) {
	fmt.Fprintf(p, `<text x="%d" y="%d">%s</text>`+"\n", x, y, html.EscapeString(text))
}

func (p *picture) bar(x, y, width int, colour, label string) {
	fmt.Fprintf(p, `<rect x="%d" y="%d" width="%d" height="%d" rx="2" fill="%s"/>`, x, y, width, barHeight, colour)
	p.text(x+width+6, y+barHeight-2, label)
}

func draw(rows []row) string {
	var p picture
	fmt.Fprintf(&p, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">`+"\n",
		labelWidth+len(panels)*panelWidth, top+len(rows)*rowHeight)
	p.WriteString(`<rect width="100%" height="100%" fill="white"/>` + "\n")
	for i, b := range brokers {
		p.bar(labelWidth+100*i, 12, barHeight, b.colour, b.name)
	}
	for i, r := range rows {
		p.text(12, top+i*rowHeight+barHeight+5, r.work)
	}
	for panel, title := range panels {
		x, most := labelWidth+panel*panelWidth, 0.0
		p.text(x, top-14, title)
		for _, r := range rows {
			most = max(most, r.figures[panel][0], r.figures[panel][1])
		}
		for i, r := range rows {
			for b, figure := range r.figures[panel] {
				p.bar(x, top+i*rowHeight+b*(barHeight+1), int(barWidth*figure/most), brokers[b].colour, fmt.Sprint(figure))
			}
		}
	}
	return p.String() + "</svg>\n"
}
