-- A small application to test: a sign-up queues a reminder, and a workflow ends the trial unless the user pays.

CREATE TABLE account (email text PRIMARY KEY, plan text NOT NULL DEFAULT 'trial');

CREATE FUNCTION sign_up(new_email text) RETURNS void LANGUAGE sql AS $$
  INSERT INTO account (email) VALUES (new_email);
  SELECT capstan.queue_enqueue('reminders', jsonb_build_object('to', new_email),
                               delay => '7 days', expires_in => '14 days', max_attempts => 2, backoff_base => '1 hour');
  SELECT capstan.workflow_start('trial', to_jsonb(new_email), workflow_id => 'trial:' || new_email, queue => 'trials');
$$;

CREATE FUNCTION pay(payer text) RETURNS void LANGUAGE sql AS $$
  SELECT capstan.workflow_send('trial:' || payer, '"paid"', topic => 'payment');
$$;

-- Runs each trial that can make progress, until it ends or has to wait.
CREATE PROCEDURE run_trials() LANGUAGE plpgsql AS $$
DECLARE
  run record;
  outcome text;
BEGIN
  FOR run IN SELECT lease, input #>> '{}' AS email FROM capstan.workflow_claim('trials', 'billing', 100) LOOP
    LOOP
      SELECT status INTO outcome FROM capstan.workflow_recv(run.lease, 0, topic => 'payment', timeout => '14 days');
      EXIT WHEN outcome <> 'pending' OR capstan.workflow_suspend(run.lease);
    END LOOP;
    CONTINUE WHEN outcome = 'pending';
    UPDATE account SET plan = CASE outcome WHEN 'ready' THEN 'paid' ELSE 'ended' END WHERE email = run.email;
    PERFORM capstan.workflow_complete(run.lease);
  END LOOP;
END $$;
