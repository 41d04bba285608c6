package operate

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/testtool"
)

var screenshots = flag.String("screenshots", "", "a `folder` for a picture of each page of the console")

// WebDriver's names for some keys.
const (
	tab     = "\uE004"
	enter   = "\uE007"
	control = "\uE009"
)

type object = map[string]any

// browser is headless Chromium, driven through the W3C's WebDriver protocol.
type browser struct {
	*testing.T
	session, site, downloads string
}

func openBrowser(t *testing.T, site string) *browser {
	driver := testtool.Require(t, "chromedriver")
	b := &browser{T: t, site: site, downloads: t.TempDir()}
	b.session = "http://127.0.0.1:" + startProgram(t, `started successfully on port (\d+)`, driver, "--port=0") + "/session"
	args := []string{
		"--headless", "--disable-gpu", "--window-size=1360,960", "--disable-dev-shm-usage", "--disable-background-networking",
		"--disable-component-update", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium does not start as root with it
	}
	var opened struct{ SessionID string }
	check.OK(t, b.send("POST", "", object{"capabilities": object{"alwaysMatch": object{
		"goog:chromeOptions": object{"args": args, "prefs": object{"download.default_directory": b.downloads}},
		"goog:loggingPrefs":  object{"browser": "SEVERE"},
	}}}, &opened))
	b.session += "/" + opened.SessionID
	t.Cleanup(func() { check.OK(t, b.send("DELETE", "", object{}, nil)) })
	return b
}

func (b *browser) send(method, path string, body object, into any) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	req := check.Must(http.NewRequestWithContext(ctx, method, b.session+path, bytes.NewReader(check.Must(json.Marshal(body)))))
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	var answer struct{ Value json.RawMessage }
	if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil || resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s: %.300s", path, resp.Status, answer.Value)
	} else if into == nil {
		return nil
	}
	return json.Unmarshal(answer.Value, into)
}

// value returns that of a JavaScript expression, as text.
func (b *browser) value(expression string) (text string) {
	b.Helper()
	check.OK(b, b.send("POST", "/execute/sync", object{"script": "return String(" + expression + ")", "args": []any{}}, &text))
	return text
}

// until tries again while the page loads, or redraws what was found.
func (b *browser) until(try func() error) {
	b.Helper()
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		if err := try(); err == nil {
			return
		} else if time.Since(began) > patience/3 {
			b.Fatalf("%v\nThe page has:\n%.2000s\nIts errors: %q", err, b.value("document.body.innerText"), b.errors())
		}
	}
}

// sees waits until the page shows all of some texts.
func (b *browser) sees(texts ...string) {
	b.Helper()
	b.until(func() error {
		shown := strings.ToLower(b.value("document.body.innerText"))
		for _, text := range texts {
			if !strings.Contains(shown, strings.ToLower(text)) {
				return fmt.Errorf("the page lacks %q", text)
			}
		}
		return nil
	})
}

func (b *browser) visit(page string, texts ...string) {
	b.Helper()
	check.OK(b, b.send("POST", "/url", object{"url": b.site + "/#/" + page}, nil))
	b.sees(texts...)
}

func (b *browser) act(xpath, action string, body object) {
	b.Helper()
	b.until(func() error {
		var found map[string]string
		err := b.send("POST", "/element", object{"using": "xpath", "value": xpath}, &found)
		if err != nil {
			return err
		}
		return b.send("POST", "/element/"+found["element-6066-11e4-a52e-4f735466cecf"]+"/"+action, body, nil)
	})
}

// click presses the link, button or option with some text.
func (b *browser) click(text string) {
	b.Helper()
	b.act(fmt.Sprintf("(//a | //button | //option)[. = %q]", text), "click", object{})
}

// enter types into the field with a name or a label.
func (b *browser) enter(field, keys string) {
	b.Helper()
	b.act(fmt.Sprintf("(//input | //textarea)[@name = %[1]q or @aria-label = %[1]q]", field), "value", object{"text": keys})
}

// errors returns those logged since the last call: of scripts, of requests and of the content security policy.
func (b *browser) errors() (messages []string) {
	var lines []struct{ Message string }
	check.OK(b, b.send("POST", "/se/log", object{"type": "browser"}, &lines))
	for _, line := range lines {
		messages = append(messages, line.Message)
	}
	return messages
}

func (b *browser) photograph(name string) {
	if *screenshots != "" {
		var picture []byte
		check.OK(b, b.send("GET", "/screenshot", object{}, &picture))
		check.OK(b, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
	}
}
