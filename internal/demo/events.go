package demo

import "time"

// An event is one message of the shop's.
type event struct {
	topic string
	key   string
	at    time.Time
	body  any
}

type user struct {
	ID      int    `json:"id"`
	Country string `json:"country"`
}

type product struct {
	Name     string  `json:"name"`
	Category string  `json:"category"`
	Price    float64 `json:"price"`
}

type click struct {
	Time      time.Time `json:"time"`
	SessionID string    `json:"session_id"`
	User      user      `json:"user"`
	Page      string    `json:"page"`
	Referrer  string    `json:"referrer"`
	Device    string    `json:"device"`
}

type login struct {
	Time    time.Time `json:"time"`
	UserID  int       `json:"user_id"`
	IP      string    `json:"ip"`
	Country string    `json:"country"`
	Success bool      `json:"success"`
}

type order struct {
	Time      time.Time `json:"time"`
	OrderID   string    `json:"order_id"`
	SessionID string    `json:"session_id"`
	User      user      `json:"user"`
	Product   product   `json:"product"`
	Quantity  int       `json:"quantity"`
	Total     float64   `json:"total"`
}

type reading struct {
	Time       time.Time `json:"time"`
	Host       string    `json:"host"`
	CPUPercent int       `json:"cpu_percent"`
	LatencyMS  int       `json:"latency_ms"`
	Errors     int       `json:"errors"`
	Crashed    bool      `json:"crashed"`
}

// usage is what a machine in the warehouse says of itself.
type usage struct {
	Time              time.Time `json:"time"`
	DeviceID          string    `json:"device_id"`
	HoursSinceService int       `json:"hours_since_service"`
	ServiceEveryHours int       `json:"service_every_hours"`
}
