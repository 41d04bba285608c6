package demo

// Query is a question about the shop, and the SQL that answers it.
type Query struct {
	Question string
	SQL      string // safe between a shell's double quotes
}

// Queries returns some queries to try once the feed has started.
func Queries() []Query {
	return []Query{
		{
			"What sells best?",
			"select product__name, count(*) as orders, round(sum(total), 2) as revenue from orders group by all order by revenue desc limit 5",
		},
		{
			"Who is guessing passwords?",
			"select ip, count(*) as failures, count(distinct user_id) as accounts from logins where not success group by ip order by failures desc limit 3",
		},
		{
			"Which server is in trouble?",
			"select host, round(avg(cpu_percent)) as cpu, max(latency_ms) as worst_ms, sum(errors) as errors from server_health group by host order by errors desc",
		},
		{
			"Which visitors go on to buy?",
			"select referrer, count(distinct c.session_id) as visits, count(distinct o.order_id) as orders from clicks c left join orders o using (session_id) group by referrer order by orders desc",
		},
		{
			"What has just happened? (Run it twice.)",
			"select time, user__country, page from clicks order by time desc limit 5",
		},
	}
}
