// Prints what PostgreSQL's JDBC driver learns of the endpoint, a line for each question.
import java.math.BigDecimal;
import java.sql.*;
import java.util.*;

public class Metadata {
    static void print(String label, ResultSet rows, String... columns) throws SQLException {
        List<String> all = new ArrayList<>();
        while (rows.next()) {
            List<String> values = new ArrayList<>();
            for (String column : columns) values.add(rows.getString(column));
            all.add(String.join(" ", values));
        }
        System.out.println(label + "=" + String.join("|", all));
    }

    static void browse(DatabaseMetaData about) throws SQLException {
        print("catalogs", about.getCatalogs(), "TABLE_CAT");
        print("schemas", about.getSchemas(), "TABLE_SCHEM");
        print("tables", about.getTables(null, "gold", "%", null), "TABLE_NAME", "TABLE_TYPE", "REMARKS");
        print("columns", about.getColumns(null, "gold", "payments", "%a%"), "COLUMN_NAME", "TYPE_NAME", "DATA_TYPE");
        print("amount", about.getColumns(null, "gold", "payments", "amount"), "COLUMN_SIZE", "DECIMAL_DIGITS");
        print("keys", about.getPrimaryKeys(null, "gold", "payments"), "COLUMN_NAME");
        print("imported", about.getImportedKeys(null, "gold", "payments"), "FK_NAME");
        print("exported", about.getExportedKeys(null, "gold", "payments"), "FK_NAME");
        print("indexes", about.getIndexInfo(null, "gold", "payments", false, true), "INDEX_NAME");
        print("best", about.getBestRowIdentifier(null, "gold", "payments", 0, true), "COLUMN_NAME");
        print("functions", about.getFunctions(null, "gold", "%"), "FUNCTION_NAME");
        print("procedures", about.getProcedures(null, "gold", "%"), "PROCEDURE_NAME");
        print("own types", about.getUDTs(null, "gold", "%", null), "TYPE_NAME");
        print("types", about.getTypeInfo(), "TYPE_NAME");
        print("privileges", about.getTablePrivileges(null, "gold", "payments"), "TABLE_NAME");
        print("column privileges", about.getColumnPrivileges(null, "gold", "payments", "id"), "COLUMN_NAME");
        about.getSQLKeywords();
        about.getMaxColumnNameLength();
        about.getDefaultTransactionIsolation();
    }

    public static void main(String[] args) throws Exception {
        TimeZone.setDefault(TimeZone.getTimeZone("GMT+05:30"));
        Connection db = DriverManager.getConnection(args[0], "owner", System.getenv("PGPASSWORD"));
        browse(db.getMetaData());
        db.setSchema("gold");
        System.out.println("schema=" + db.getSchema() + " " + db.isValid(5));
        db.setReadOnly(true);
        db.setAutoCommit(false);
        PreparedStatement query = db.prepareStatement(
                "SELECT amount, paid_at, tags FROM payments WHERE amount > ? AND day = ? AND paid_at > ?");
        System.out.println("described=" + query.getMetaData().getColumnTypeName(1));
        Set<String> answers = new HashSet<>();
        for (int i = 0; i < 8; i++) { // from the fifth time on, results are binary
            query.setBigDecimal(1, new BigDecimal("1.25"));
            query.setDate(2, java.sql.Date.valueOf("2024-03-03"));
            query.setTimestamp(3, Timestamp.valueOf("2024-03-03 15:29:00"));
            ResultSet row = query.executeQuery();
            row.next();
            answers.add(row.getBigDecimal(1) + " " + row.getTimestamp(2) + " "
                    + Arrays.toString((Object[]) row.getArray(3).getArray()));
        }
        System.out.println("row=" + answers);
        Statement paged = db.createStatement();
        paged.setFetchSize(1000);
        long sum = 0;
        for (ResultSet rows = paged.executeQuery("SELECT id FROM range(10000)"); rows.next(); )
            sum += rows.getLong(1);
        System.out.println("sum=" + sum);
        db.commit();
        db.close();
    }
}
