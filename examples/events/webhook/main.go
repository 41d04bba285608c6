// Webhook is a trigger's function. It prints the events whose signature holds under the secret in SECRET.
package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	address = "127.0.0.1:8099"
	// maxAge keeps a recorded request from being played again much later.
	maxAge       = 5 * time.Minute
	maxBodyBytes = 8 << 20
)

func main() {
	secret, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(os.Getenv("SECRET"), "whsec_"))
	if err != nil || len(secret) == 0 {
		log.Fatal("set SECRET to what `penstock trigger create` printed")
	}
	log.Fatal(http.ListenAndServe(address, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
		if err != nil || !isSigned(r.Header, body, secret) {
			http.Error(w, "the signature does not hold", http.StatusUnauthorized)
			return
		}
		fmt.Printf("%s\n", body)
	})))
}

func isSigned(h http.Header, body, secret []byte) bool {
	mac := hmac.New(sha256.New, secret)
	fmt.Fprintf(mac, "%s.%s.%s", h.Get("Webhook-Id"), h.Get("Webhook-Timestamp"), body)
	seconds, err := strconv.ParseInt(h.Get("Webhook-Timestamp"), 10, 64)
	return err == nil && time.Since(time.Unix(seconds, 0)).Abs() < maxAge &&
		hmac.Equal([]byte(h.Get("Webhook-Signature")), []byte("v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil))))
}
