import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;

/** Works on the queue "emails" until SIGTERM. Jobs are short, so it renews no lease. */
public final class SendEmails {
  private static final String CLAIM =
      """
      SELECT lease, payload->>'to' AS address
      FROM capstan.queue_claim('emails', ?, max_jobs => 10, wait => '1 second')""";

  private static volatile boolean stopping;

  public static void main(String[] args) throws SQLException {
    var drained = new CompletableFuture<Void>();
    Runnable finishJobsInHand =
        () -> {
          stopping = true;
          drained.join();
        };
    Runtime.getRuntime().addShutdownHook(new Thread(finishJobsInHand));

    try (var connection = DriverManager.getConnection(System.getenv("JDBC_URL"));
        var claim = connection.prepareStatement(CLAIM)) {
      claim.setString(1, "java-" + UUID.randomUUID());
      while (!stopping) {
        try (var jobs = claim.executeQuery()) {
          while (jobs.next()) {
            execute(connection, jobs.getObject("lease", UUID.class), jobs.getString("address"));
          }
        }
      }
    } finally {
      drained.complete(null);
    }
  }

  private static void execute(Connection connection, UUID lease, String address)
      throws SQLException {
    try {
      sendEmail(address);
    } catch (RuntimeException error) {
      call(connection, "SELECT capstan.queue_retry(?, ?)", lease, error.toString());
      return;
    }
    call(connection, "SELECT capstan.queue_ack(?)", lease);
  }

  private static void sendEmail(String address) {
    if (!address.contains("@")) {
      throw new IllegalArgumentException("not an address: " + address);
    }
    System.out.println("sent to " + address);
  }

  private static void call(Connection connection, String sql, Object... values)
      throws SQLException {
    try (var statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < values.length; i++) {
        statement.setObject(i + 1, values[i]);
      }
      statement.execute();
    }
  }
}
