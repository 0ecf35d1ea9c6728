import java.sql.DriverManager;
import java.sql.SQLException;

/** Enqueues one job for each address on the command line, and prints their ids. */
public final class EnqueueEmails {
  // JDBC sends a String as varchar. Pass JSON from your own library as ?::jsonb.
  private static final String ENQUEUE =
      "SELECT capstan.queue_enqueue('emails', jsonb_build_object('to', ?))";

  public static void main(String[] addresses) throws SQLException {
    try (var connection = DriverManager.getConnection(System.getenv("JDBC_URL"));
        var enqueue = connection.prepareStatement(ENQUEUE)) {
      // The jobs commit with whatever else this transaction writes, or not at all.
      connection.setAutoCommit(false);
      for (var address : addresses) {
        enqueue.setString(1, address);
        try (var row = enqueue.executeQuery()) {
          row.next();
          System.out.println(row.getLong(1));
        }
      }
      connection.commit();
    }
  }
}
