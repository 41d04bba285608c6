package server

import (
	"cmp"
	"net"
)

// Port is a listener as a broker would open it.
type Port struct {
	Listener
	Flag string
	At   *net.TCPAddr
	// Risk is what an operator should be warned of, if anything.
	Risk string
	// Spare is set for one that the broker goes without if it is taken.
	Spare bool
}

// Ports returns those of a broker with these settings, or why it would not start. It opens none.
func (c Config) Ports() (all []Port, _ error) {
	all = []Port{{Flag: "kafka", Listener: Listener{Addr: c.KafkaAddr, Advertise: c.Advertise}}, {Flag: "http", Listener: Listener{Addr: c.HTTPAddr}}}
	for _, l := range c.Listeners {
		all = append(all, Port{Flag: "listener", Listener: l})
	}
	for _, door := range [][3]string{{"flight", c.FlightAddr, DefaultFlightAddr}, {"pg", c.PostgresAddr, DefaultPostgresAddr}} {
		if door[1] != Off {
			all = append(all, Port{Flag: door[0], Listener: Listener{Addr: cmp.Or(door[1], door[2])}, Spare: door[1] == ""})
		}
	}
	err := c.validate()
	for i := 0; err == nil && i < len(all); i++ {
		p := &all[i]
		if p.At, err = p.resolve(p.Flag, c.Security); err == nil {
			p.Risk = p.risk(p.At.IP, c.Security)
			_, err = advertised(p.Advertise, p.At, false)
		}
	}
	return all, err
}
