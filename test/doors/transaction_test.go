package doors

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/server/servertest"
)

func TestATransactionAppendsAllOrNothing(t *testing.T) {
	u := start(t)
	conn, ctx := connect(u), t.Context()
	const insert, sum = "INSERT INTO topics.sales (id, item) VALUES ($1, $2)", "SELECT sum(id), count(_error) FROM sales"
	tx := check.Must(conn.Begin(ctx))
	check.Equal(t, "the tag", check.Must(tx.Exec(ctx, insert, 10, "x")).String(), "INSERT 0 1")
	u.Expect(sum, "6,0")
	check.OK(t, tx.Rollback(ctx))

	tx = check.Must(conn.Begin(ctx))
	check.Must(tx.Exec(ctx, insert, 20, "x"))
	_, err := tx.Exec(ctx, "DELETE FROM sales")
	expectCode(t, err, "25001")
	_, err = tx.Exec(ctx, "SELECT 1")
	expectCode(t, err, "25P02")
	check.Is(t, tx.Commit(ctx), pgx.ErrTxCommitRollback)

	tx = check.Must(conn.BeginTx(ctx, pgx.TxOptions{AccessMode: pgx.ReadOnly}))
	_, err = tx.Exec(ctx, insert, 30, "x")
	expectCode(t, err, "25006")
	check.OK(t, tx.Rollback(ctx))

	_, err = conn.Exec(ctx, "INSERT INTO topics.sales (id) VALUES (40); FROM missing")
	expectCode(t, err, "42P01")
	u.Expect(sum, "6,0")

	var batch pgx.Batch
	for id := range 500 {
		batch.Queue(insert, id, nil)
	}
	check.OK(t, conn.SendBatch(ctx, &batch).Close())
	check.OK(t, pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, "INSERT INTO topics.sales SELECT $1::BIGINT AS id", 1000000)
		return err
	}))
	u.Expect(sum, "1124756,0")
}

// step is a statement, and the SQLSTATE with which it is to fail, if any.
type step [2]string

func takeSteps(t *testing.T, u *servertest.User, steps ...step) {
	conn := connect(u)
	for _, s := range steps {
		if _, err := conn.Exec(t.Context(), s[0]); s[1] == "" {
			check.OK(t, err)
		} else {
			expectCode(t, err, s[1])
		}
	}
}

func add(id int) string { return fmt.Sprintf("INSERT INTO topics.sales (id) VALUES (%d)", id) }

func TestASavepointUndoesWhatFollowsIt(t *testing.T) {
	u := start(t)
	takeSteps(t, u, []step{
		{"SAVEPOINT a", "25P01"}, {"BEGIN"}, {add(10)}, {"SAVEPOINT a"}, {add(100)}, {"SAVEPOINT b"}, {add(100)},
		{"ROLLBACK TO A"}, {add(1000)}, {"RELEASE b", "3B001"}, {"SAVEPOINT c", "25P02"}, {`ROLLBACK TO "A"`, "3B001"},
		{"ROLLBACK WORK TO SAVEPOINT a"}, {add(10000)}, {"SAVEPOINT a"}, {add(100)}, {"FROM missing", "42P01"}, {"ROLLBACK TO a"},
		{add(100000)}, {"RELEASE SAVEPOINT a"}, {"COMMIT"},
		{"BEGIN"}, {"ROLLBACK TO a", "3B001"}, {"ROLLBACK"}, {"SAVEPOINT", "42601"}, {"SAVEPOINT a b", "42601"},
	}...)
	u.Expect("SELECT sum(id) FROM sales", "110016")
}

func TestAChainBeginsAnotherTransaction(t *testing.T) {
	u := start(t)
	takeSteps(t, u, []step{
		{"COMMIT AND CHAIN", "25P01"}, {"BEGIN"}, {add(10)}, {"COMMIT AND CHAIN"}, {add(100)}, {"ROLLBACK WORK AND CHAIN"}, {add(100)}, {"ABORT AND NO CHAIN"},
		{add(1000)}, {"BEGIN"}, {add(100)}, {"COMMIT PREPARED 'x'", "0A000"}, {"END TRANSACTION"},
		{"BEGIN READ ONLY"}, {"COMMIT AND CHAIN"}, {add(100), "25006"},
	}...)
	u.Expect("SELECT sum(id) FROM sales", "1016")
}

func TestASettingCanBeReset(t *testing.T) {
	u := start(t)
	for _, reset := range []string{"RESET ALL", "DISCARD ALL", "RESET default_transaction_read_only", "SET default_transaction_read_only TO DEFAULT"} {
		takeSteps(t, u, []step{{"SET default_transaction_read_only = on"}, {add(100), "25006"}, {reset}, {add(10)}}...)
	}
	u.Expect("SELECT sum(id) FROM sales", "46")
}
