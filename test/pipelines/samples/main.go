// Command samples writes the examples' generated samples. Run it from the repository's root:
//
//	go run ./test/pipelines/samples
package main

import (
	"encoding/binary"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/pipeline/compress"
	"github.com/penstock-io/penstock/internal/pipeline/crypt"
	"github.com/penstock-io/penstock/internal/pipeline/packet/packettest"
	"github.com/penstock-io/penstock/internal/pipeline/signal"
)

const folder = "examples/pipelines/samples/"

var random = rand.New(rand.NewPCG(1, 2))

func main() {
	write("traffic.pcap", traffic())
	write("meters.bin", meters())
	write("vibration.csv", trainingRows())
	write("vibration.f32", recording())
	model := check.Must(signal.Train(check.Must(signal.ReadRows(folder+"vibration.csv")), "normal", "hann"))
	if err := model.Save(folder + "vibration.model"); err != nil {
		log.Fatal(err)
	}
}

func write(name string, data []byte) {
	if err := os.WriteFile(folder+name, data, 0o644); err != nil {
		log.Fatal(err)
	}
}

func traffic() []byte {
	const client, resolver, server = "192.0.2.10:50000", "192.0.2.1:53", "198.51.100.7:80"
	pack := func(codec compress.Codec, text string) []byte {
		return check.Must(compress.NewPacker(codec, compress.Best).Pack(nil, []byte(text)))
	}
	body := pack(compress.Gzip, `[{"imageDate":"2026-01-04","width":640},{"imageDate":"2026-01-05","width":640}]`)
	response := fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	sealer := crypt.NewSealer(crypt.AESGCM, check.Must(crypt.ReadKey("example", folder+"example.key")))
	noise := make([]byte, 200)
	for i := range noise {
		noise[i] = byte(random.Uint32())
	}
	return packettest.Pcap(
		packettest.UDP(client, resolver, packettest.DNS("www.example.com")),
		packettest.UDP(resolver, client, packettest.DNS("www.example.com", "198.51.100.7")),
		packettest.TCP(client, server, []byte("POST /login HTTP/1.1\r\nHost: www.example.com\r\nContent-Length: 27\r\n\r\nuser=demo&password=example1")),
		packettest.TCP(server, client, response),
		packettest.TCP(client, server, nil),
		packettest.UDP("[2001:db8::10]:50001", "[2001:db8::7]:7000", sealer.Seal(nil, pack(compress.Zstd, "valve 3 is open"))),
		packettest.TCP(client, "198.51.100.7:443", noise),
	)
}

func meters() (file []byte) {
	for i := range 4 {
		file = fmt.Appendf(file, "m-%d\x00\x00\x00\x00\x00", 1+i%2)
		file = binary.BigEndian.AppendUint32(file, uint32(i/2))
		file = binary.BigEndian.AppendUint16(file, uint16(2300+i))
		file = binary.LittleEndian.AppendUint32(file, math.Float32bits(1.5*float32(i+1)))
	}
	return file
}

// vibration is a frame of a shaft at 500 Hz, sampled at 8 kHz, with a fault's own tone.
func vibration(label string) []float64 {
	faultHertz := map[string]float64{"imbalance": 1000, "bearing": 3000}[label]
	frame, phase := make([]float64, 64), random.Float64()
	for i := range frame {
		at := 2 * math.Pi * (phase + float64(i)/8000)
		frame[i] = math.Sin(500*at) + 0.8*math.Sin(faultHertz*at) + 0.02*random.NormFloat64()
	}
	return frame
}

func trainingRows() (file []byte) {
	for i := range 36 {
		label := []string{"normal", "imbalance", "bearing"}[i%3]
		file = append(file, label...)
		for _, sample := range vibration(label) {
			file = fmt.Appendf(file, ",%.2f", sample)
		}
		file = append(file, '\n')
	}
	return file
}

func recording() (file []byte) {
	for _, label := range []string{"normal", "normal", "bearing", "imbalance"} {
		file = check.Must(binary.Append(file, binary.LittleEndian, narrow(vibration(label))))
	}
	return file
}

func narrow(samples []float64) []float32 {
	narrowed := make([]float32, len(samples))
	for i, sample := range samples {
		narrowed[i] = float32(sample)
	}
	return narrowed
}
