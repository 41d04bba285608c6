package operate

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
	"github.com/penstock-io/penstock/internal/wire"
)

// markup would leave a trace if the page took it for HTML.
const markup = `<img src=x onerror=window.ran=1><script>window.ran=1</script><b id=planted>bold</b>`

func TestTheConsoleShowsTheDemo(t *testing.T) {
	u := startShop(t)
	b := openBrowser(t, u.Broker.HTTPURL())
	b.visit("", "Throughput", "Time to acknowledge", "Consumer lag", "Storage", "1 of 1")
	for _, step := range []func(*browser, *servertest.User){browseTopics, decodeMessages, keepTextAsText, runSQL, seeTheRest} {
		step(b, u)
		check.Same(t, "the browser's errors", b.errors(), nil)
	}
	b.visit("", "Throughput")
	b.until(func() error {
		if b.value(`document.querySelector("svg path[d*=L]")`) == "null" {
			return fmt.Errorf("no chart has a line")
		}
		return nil
	})
	background := `getComputedStyle(document.body).backgroundColor`
	b.click("Theme: system")
	light := b.value(background)
	b.photograph("overview")
	b.click("Theme: light")
	check.Equal(t, "dark differs from light", b.value(background) != light, true)
	b.photograph("overview-dark")
	check.Equal(t, "fetches from elsewhere", b.value(`performance.getEntriesByType("resource").filter((r) => !r.name.startsWith(location.origin))`), "")

	b.visit("topics/missing", `there is no topic "missing"`, "Try again")
	b.visit("nowhere", "There is no such page")
}

func browseTopics(b *browser, u *servertest.User) {
	b.click("Topics")
	b.sees("clicks", "logins", "refunds")
	b.photograph("topics")
	b.click("orders")
	b.sees("Live tail", "session_id")
	b.photograph("messages")
	b.click("Partitions")
	b.sees("Next offset")
	b.click("Configs")
	b.sees("table.format", "retention.ms")
	b.photograph("configs")

	const values = `[...document.querySelectorAll("summary")].map((s) => s.innerText.trim())`
	awaitValues := func(want string) {
		b.Helper()
		b.until(func() error {
			if got := b.value(values); got != want {
				return fmt.Errorf("got the messages %q; want %q", got, want)
			}
			return nil
		})
	}
	b.visit("topics/refunds")
	awaitValues("three,two,one")
	b.click("Offset")
	b.enter("offset", "1"+enter)
	awaitValues("two,three")
	b.click("Time") // which is now, until one is given
	b.sees("No messages here")
	b.click("Live tail")
	awaitValues("three,two,one")
	b.until(func() error {
		if u.Produce("refunds", "news"); !strings.HasPrefix(b.value(values), "news") {
			return fmt.Errorf("the tail has nothing new")
		}
		return nil
	})
}

func decodeMessages(b *browser, u *servertest.User) {
	u.CreateTopic("framed", 1)
	u.Call(200, "POST /registry/subjects/a/versions", `{"schema":"{\"type\":\"record\",\"name\":\"R\",\"fields\":[{\"name\":\"river\",\"type\":\"string\"}]}"}`)
	u.Call(200, "POST /registry/subjects/p/versions", `{"schemaType":"PROTOBUF","schema":"syntax = \"proto3\"; message M { string lake = 1; }"}`)
	u.Produce("framed", "\x00\x00\x00\x00\x01\x08Nile", "\x00\x00\x00\x00\x02\x00\x0a\x04Erie")
	b.visit("topics/framed", `{"river":"Nile"}`, `{"lake":"Erie"}`)
}

func keepTextAsText(b *browser, u *servertest.User) {
	u.CreateTopic("notes", 1, "table.format=json")
	headed := &kgo.Record{Topic: "notes", Value: []byte(markup), Headers: []kgo.RecordHeader{{Key: markup, Value: []byte(markup)}}}
	check.OK(b, u.Kafka.ProduceSync(b.Context(), headed).FirstErr())
	commit(u, markup, "notes", 0)
	b.visit("topics/notes/send")
	b.enter("key", "<i>key</i>")
	b.enter("value", `{"note": "`+markup+`", "sum": "=1+1"}`)
	b.act("//form//button", "click", object{})
	b.sees("Sent, and stored.")
	u.Expect("SELECT note FROM notes WHERE sum IS NOT NULL", markup)

	for _, page := range []string{"groups", "groups/" + url.PathEscape(markup), "tables/notes/rows", "tables/notes/misfits", "topics/notes"} {
		b.visit("brokers", "Upkeep lag")
		b.visit(page, markup)
		check.Equal(b, page, b.value(`[window.ran, document.querySelector("#planted, main img, main script")]`), ",")
	}
	b.act("(//summary)[2]", "click", object{})
	b.sees(markup+": "+markup, "<i>key</i>")
	b.photograph("markup")

	b.visit("sql/"+url.PathEscape("SELECT sum, -1 AS n FROM notes WHERE sum IS NOT NULL"), "No result yet")
	b.click("Run")
	b.click("Download CSV")
	b.until(func() error {
		if saved, _ := os.ReadFile(filepath.Join(b.downloads, "result.csv")); !strings.Contains(string(saved), `"'=1+1","-1"`) {
			return fmt.Errorf("the download has %q", saved)
		}
		return nil
	})
	policy := u.Start("GET /", "")
	defer policy.Body.Close()
	check.Has(b, policy.Header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';")
}

func runSQL(b *browser, _ *servertest.User) {
	b.visit("sql/", "No result yet")
	b.enter("SQL", "SELECT product__cat")
	b.sees("product__category")
	b.enter("SQL", tab+" AS category, round(sum(total)) AS revenue\nFROM orders GROUP BY 1 ORDER BY 2 DESC"+control+enter)
	b.sees("By category", "rows in", "Download CSV")
	b.photograph("sql")
	b.enter("SQL", " nonsense"+control+enter)
	b.sees("syntax error")
	check.Has(b, strings.Join(b.errors(), ""), "400")
}

func seeTheRest(b *browser, u *servertest.User) {
	b.click("Tables")
	b.sees("server_health", "running")
	b.click("orders")
	b.sees("product__category", "VARCHAR")
	b.photograph("table")
	b.click("Misfits")
	b.sees("No misfits")
	b.click("Groups")
	b.click("billing")
	b.sees("refunds", "Committed")
	b.photograph("group")
	b.visit("jobs", "takings", "5m")
	b.click("Pause")
	b.sees("Paused takings.")
	check.Equal(b, "the job", check.Must(u.API.Jobs(b.Context()))[0].State, "paused")
	b.visit("triggers", "notify", "failing", "503")
	b.photograph("triggers")
	b.visit("brokers", u.Broker.KafkaAddr(), "live")
	b.photograph("brokers")
}

func TestTheConsoleSignsInAndObeysACLs(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "password")
	check.OK(t, os.WriteFile(file, []byte("root's password"), 0o600))
	broker := servertest.Start(t, func(c *server.Config) { c.Security.Auth, c.Security.AdminPasswordFile = true, file })
	admin := servertest.Use(t, broker, login.Login{User: "admin", Password: "root's password"})
	for _, topic := range []string{"menus", "salaries"} {
		admin.CreateTopic(topic, 1, "table.format=json")
		admin.Produce(topic, `{"about":"`+topic+`"}`)
		commit(admin, topic+"-readers", topic, 0)
	}
	check.OK(t, admin.API.SetPassword(t.Context(), "cook", "cook's password"))
	check.OK(t, admin.API.AddACLs(t.Context(), []wire.ACL{
		{Principal: "User:cook", Operation: "Read", Kind: "Topic", Name: "menus"},
		{Principal: "User:cook", Operation: "Read", Kind: "Group", Name: "menus-readers"},
	}))

	b := openBrowser(t, broker.HTTPURL())
	b.visit("topics", "Sign in")
	b.enter("user", "cook"+tab+"cook's"+enter)
	b.act("//*[@role = 'alert']", "click", object{})
	b.photograph("sign-in")
	b.enter("password", " password"+enter)
	b.sees("Signed in as cook")
	for _, page := range []string{"topics", "tables", "groups"} {
		b.visit("jobs", "No jobs")
		b.visit(page, "menus")
		check.Equal(t, page+" names salaries", strings.Contains(b.value("document.body.innerText"), "salaries"), false)
	}
	b.visit("topics/menus", `{"about":"menus"}`)
	b.visit("topics/salaries", "Describe", "Try again")
	b.visit("topics/menus/send")
	b.enter("value", "{}"+tab+enter)
	b.sees("Write")
	admin.Expect("SELECT count(*) FROM menus", "1")
	b.visit("triggers", "Triggers are for administrators")
	b.visit("sql", "No result yet")
	b.enter("SQL", "FROM menus")
	b.click("Sign out")
	b.sees("Password or token")
	check.Equal(t, "what the tab keeps", b.value("sessionStorage.length"), "0")
}
