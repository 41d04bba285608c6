package demo

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"time"
)

const (
	customers = 2000

	// All addresses are from the ranges that RFC 5737 keeps for examples.
	guesserIP = "203.0.113.66"
	sickHost  = "web-3"
)

var (
	countries = []string{"US", "US", "US", "DE", "DE", "GB", "IN", "IN", "BR", "JP", "FR", "NG"}
	devices   = []string{"phone", "phone", "desktop", "tablet"}
	hosts     = []string{"web-1", "web-2", sickHost, "db-1"}
	products  = []product{
		{"kettle", "kitchen", 39.95},
		{"grinder", "kitchen", 64.5},
		{"mug", "kitchen", 9.99},
		{"tent", "outdoors", 189.99},
		{"lantern", "outdoors", 24.75},
		{"backpack", "outdoors", 79.9},
		{"notebook", "office", 6.49},
		{"lamp", "office", 45.25},
		{"espresso-machine", "kitchen", 1249},
	}
	referrers = []referrer{{"search", 0.12}, {"search", 0.12}, {"social", 0.04}, {"social", 0.04}, {"direct", 0.2}, {"newsletter", 0.35}}
)

// A referrer sends visitors, a share of whom buy.
type referrer struct {
	name   string
	buyers float64
}

// A visit is one customer's time in the shop.
type visit struct {
	id       string
	user     user
	device   string
	referrer referrer
	product  product // the one last looked at
}

// shop invents events. The same seed and times give the same events.
type shop struct {
	random *rand.Rand
	visits []*visit
	events []event
}

func newShop(seed uint64) *shop {
	return &shop{random: rand.New(rand.NewPCG(seed, 0))}
}

// second returns the events of the second that begins at start.
func (s *shop) second(start time.Time) []event {
	s.events = nil
	start = start.UTC().Truncate(time.Millisecond)
	moment := func() time.Time { return start.Add(time.Duration(s.random.IntN(1000)) * time.Millisecond) }

	staying := s.visits[:0]
	for _, v := range s.visits {
		if !s.chance(0.2) || s.browse(v, moment()) {
			staying = append(staying, v)
		}
	}
	s.visits = staying
	if busy := 0.7 + 0.25*math.Sin(float64(start.Unix())/300); s.chance(busy) {
		s.arrive(moment())
	}
	if start.Minute()%15 < 2 {
		s.logIn(moment(), 1+s.random.IntN(customers), guesserIP, "AQ", false)
	}
	if start.Unix()%5 == 0 {
		for _, host := range hosts {
			s.checkHealth(start, host)
		}
	}
	if start.Second() == 0 {
		s.reportUsage(start)
	}
	if start.Unix()%900 == 450 {
		s.takeOver(start)
	}
	return s.events
}

func (s *shop) arrive(at time.Time) {
	id := 1 + s.random.IntN(customers)
	v := &visit{
		id:       fmt.Sprintf("%012x", s.random.Uint64()>>16),
		user:     user{id, countries[id%len(countries)]},
		device:   pick(s.random, devices),
		referrer: pick(s.random, referrers),
		product:  pick(s.random, products),
	}
	s.visits = append(s.visits, v)
	s.click(v, at, "/")
	if s.chance(0.4) {
		s.logIn(at, id, fmt.Sprintf("198.51.100.%d", 1+id%250), v.user.Country, s.chance(0.93))
	}
}

// browse takes a visitor's next step, and reports whether they stay.
func (s *shop) browse(v *visit, at time.Time) bool {
	if s.chance(0.75) {
		v.product = pick(s.random, products)
		s.click(v, at, "/products/"+v.product.Name)
		return true
	}
	if s.chance(v.referrer.buyers) {
		s.click(v, at, "/checkout")
		quantity := 1 + s.random.IntN(3)
		total := math.Round(float64(quantity)*v.product.Price*100) / 100
		s.emit(orders, v.id, at, order{at, "order-" + v.id, v.id, v.user, v.product, quantity, total})
	}
	return false
}

func (s *shop) click(v *visit, at time.Time, page string) {
	s.emit(clicks, v.id, at, click{at, v.id, v.user, page, v.referrer.name, v.device})
}

func (s *shop) logIn(at time.Time, userID int, ip, country string, success bool) {
	s.emit(logins, strconv.Itoa(userID), at, login{at, userID, ip, country, success})
}

// checkHealth reads one host. The sick one struggles for three minutes in every twenty,
// and crashes. Every other time it takes a second host with it.
func (s *shop) checkHealth(at time.Time, host string) {
	r := reading{Time: at, Host: host, CPUPercent: 20 + s.random.IntN(25), LatencyMS: 15 + s.random.IntN(40)}
	if host == sickHost && at.Minute()%20 < 3 {
		r.CPUPercent += 55
		r.LatencyMS *= 20
		r.Errors = s.random.IntN(12)
	} else if s.chance(0.02) {
		r.Errors = 1
	}
	r.Crashed = at.Unix()%1200 == 120 && (host == sickHost || at.Unix()%2400 == 120 && host == hosts[0])
	s.emit(health, host, at, r)
}

// reportUsage counts a minute as an hour, so that there is always a forklift about to need a service.
func (s *shop) reportUsage(at time.Time) {
	const forklifts, serviceEvery, overdue = 10, 50, 5
	for n := range forklifts {
		id, hours := fmt.Sprint("forklift-", n+1), (int(at.Unix()/60)+n*overdue)%(serviceEvery+overdue)
		s.emit(machines, id, at, usage{at, id, hours, serviceEvery})
	}
}

// takeOver has a new customer's account used from far away, for the dearest thing in the shop.
func (s *shop) takeOver(at time.Time) {
	victim, dearest := user{customers + int(at.Unix()/900), "DE"}, products[len(products)-1]
	session := fmt.Sprintf("%012x", at.Unix())
	s.logIn(at, victim.ID, "198.51.100.251", victim.Country, true)
	s.logIn(at.Add(300*time.Millisecond), victim.ID, "203.0.113.7", "AQ", true)
	at = at.Add(600 * time.Millisecond)
	s.emit(orders, session, at, order{at, "order-" + session, session, victim, dearest, 1, dearest.Price})
}

func (s *shop) emit(topic, key string, at time.Time, body any) {
	s.events = append(s.events, event{topic, key, at, body})
}

func (s *shop) chance(p float64) bool { return s.random.Float64() < p }

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }
