import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.StringJoiner;

/** Asks what a database tool asks through JDBC, and prints a line for each answer. */
public class Jdbc {
    static void print(String label, ResultSet rows, String column) throws SQLException {
        StringJoiner values = new StringJoiner(",");
        while (rows.next()) {
            values.add(String.valueOf(rows.getObject(column)));
        }
        System.out.println(label + ": [" + values + "]");
    }

    public static void main(String[] args) throws SQLException {
        try (Connection db = DriverManager.getConnection(args[0], "anyone", "")) {
            DatabaseMetaData about = db.getMetaData();
            print("tables", about.getTables(null, "tables", "%", new String[] {"TABLE"}), "TABLE_NAME");
            print("columns", about.getColumns(null, "tables", "sales", "i%"), "TYPE_NAME");
            print("primary keys", about.getPrimaryKeys(null, null, "sales"), "COLUMN_NAME");
            print("foreign keys", about.getImportedKeys(null, null, "sales"), "FK_NAME");
            print("indexes", about.getIndexInfo(null, null, "sales", false, true), "INDEX_NAME");
            print("functions", about.getFunctions(null, null, "%"), "FUNCTION_NAME");
            print("types", about.getTypeInfo(), "TYPE_NAME");
            System.out.println("keywords: " + about.getSQLKeywords());

            PreparedStatement insert = db.prepareStatement("INSERT INTO topics.sales (id, item) VALUES (?, ?)");
            insert.setLong(1, 4);
            insert.setString(2, "rye");
            insert.executeUpdate();

            // From its fifth use the driver prepares a statement on the server, and reads it in binary.
            db.setAutoCommit(false);
            PreparedStatement select = db.prepareStatement("SELECT [item] AS items FROM sales WHERE id > ? ORDER BY id");
            select.setFetchSize(1);
            for (int use = 1; use <= 6; use++) {
                select.setInt(1, 2);
                print("use " + use, select.executeQuery(), "items");
            }
            db.commit();
        }
    }
}
