"""What waiting costs, counted in buffers, in the shapes where it could grow faster than the work."""

import pytest

from support.queries import buffers, column, value
from support.workflows import begin, claim, complete, recv, suspend


def test_messages_that_nobody_awaits_cost_the_next_claim_nothing(conn):
    conn.execute(
        """DO $$ DECLARE run uuid; BEGIN
               FOR n IN 1 .. 2000 LOOP
                   SELECT lease INTO run FROM capstan.workflow_begin('w', 'worker', workflow_id => n::text);
                   PERFORM capstan.workflow_recv(run, 0, 'awaited');
                   ASSERT capstan.workflow_suspend(run);
               END LOOP;
           END $$"""
    )
    assert claim(conn) == []
    conn.execute("SELECT capstan.workflow_send(n::text, '1', 'other') FROM generate_series(1, 2000) AS n")
    cost = buffers(conn, "SELECT * FROM capstan.workflow_claim('default', 'worker')", 0)
    print(f"buffers: {cost}")
    assert cost < 50

    conn.execute("SELECT capstan.workflow_send_batch('{7,8,8,9}', '{1,2,3,4}', '{other,other,awaited,other}')")
    assert column(conn, "SELECT workflow_id FROM capstan.workflow_claim('default', 'worker', 10)") == ["8"]


def test_a_message_sent_before_its_wait_began_and_committed_after_the_suspension_wakes(db, conn):
    lease = begin(conn, "w")
    with db.connect(autocommit=False) as sender:
        sender.execute("SELECT capstan.workflow_send('w', '42')")
        assert recv(conn, lease) == ("pending", None) and suspend(conn, lease)
        assert claim(conn) == []
    assert [recv(conn, lease) for lease in claim(conn)] == [("ready", 42)]


RECEIVE = "(capstan.workflow_recv('{lease}', n)).value = to_jsonb(n)"
SEND = "capstan.workflow_send('{name}', to_jsonb(n))"


@pytest.mark.parametrize("shape", ["one transaction", "in turn with sends", "behind a snapshot"])
def test_receiving_costs_the_same_for_each_message_however_many_came_before(db, conn, shape):
    def cost_of_each(count):
        name = f"w{count}"
        lease = value(
            conn, "SELECT lease FROM capstan.workflow_begin('w', 'x', NULL, %s, lease_duration => '1 h')", name
        )
        send, receive = SEND.format(name=name), RECEIVE.format(lease=lease)
        numbers = f"generate_series(0, {count - 1}) AS n"
        if shape == "in turn with sends":
            return buffers(conn, f"SELECT FROM {numbers} WHERE CASE WHEN {send} THEN {receive} END", count) / count
        conn.execute(f"SELECT {send} FROM {numbers}")
        if shape == "one transaction":
            return buffers(conn, f"SELECT FROM {numbers} WHERE {receive}", count) / count
        conn.execute(f"DO $$ BEGIN FOR n IN 0 .. {count - 101} LOOP ASSERT {receive}; COMMIT; END LOOP; END $$")
        last = range(count - 100, count)
        return sum(buffers(conn, f"SELECT FROM (VALUES ({n})) AS v (n) WHERE {receive}", 1) for n in last) / 100

    with db.connect(autocommit=False) as reader:
        if shape == "behind a snapshot":
            reader.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            reader.execute("SELECT 1")
        few, many = cost_of_each(300), cost_of_each(3000)
    print(f"buffers: {few}, {many}")
    assert many < few * 1.5


def test_messages_received_in_a_transaction_that_rolls_back_are_received_again(conn):
    lease = begin(conn, "w")
    numbers = "generate_series(0, 199) AS n"
    conn.execute(f"SELECT {SEND.format(name='w')} FROM {numbers}")
    received = f"SELECT count(*) FROM {numbers} WHERE {RECEIVE.format(lease=lease)}"
    with conn.transaction(force_rollback=True):
        with conn.transaction(force_rollback=True):
            assert value(conn, received) == 200
        assert value(conn, received) == 200
    assert value(conn, received) == 200


def family(conn, size):
    """A running parent's lease, and those of its running children by id."""
    parent = begin(conn, "parent")
    conn.execute(
        """SELECT capstan.workflow_start('w', NULL, 'child' || n, 'children', parent_lease => %s, step_id => n)
           FROM generate_series(1, %s::integer) AS n""",
        [parent, size],
    )
    return parent, dict(conn.execute("SELECT workflow_id, lease FROM capstan.workflow_claim('children', 'x', 1000)"))


def await_any(lease, ids):
    return f"SELECT * FROM capstan.workflow_await('{lease}', 0, '{{{','.join(ids)}}}', 'any')"


def test_a_wait_for_any_child_reads_each_three_times_and_costs_claims_nothing(conn):
    parent, children = family(conn, 1000)
    ids = list(children)[1:]
    one_read = buffers(conn, f"SELECT capstan.workflow_wait('{{{','.join(ids)}}}')", 0)
    costs = [buffers(conn, f"{await_any(parent, ids)} WHERE status = 'pending'", 1)]
    costs.append(buffers(conn, f"SELECT WHERE capstan.workflow_suspend('{parent}')", 1))

    complete(conn, children["child1"])
    claims = [buffers(conn, "SELECT * FROM capstan.workflow_claim('default', 'x')", 0)]
    complete(conn, children["child1000"])
    with conn.transaction(force_rollback=True):
        claims.append(buffers(conn, "SELECT * FROM capstan.workflow_claim('default', 'x', load_steps => false)", 1))
    (parent,) = claim(conn)
    costs.append(buffers(conn, f"{await_any(parent, ids)} WHERE value -> 0 ->> 'workflow_id' = 'child1000'", 1))
    print(f"buffers: {one_read} to read each, {costs} in the run, {claims} in claims")
    assert max(costs) < one_read * 1.5
    assert max(claims) < 200


def reporting_family(conn, name, size):
    """As `family`, with children that report to their parent."""
    parent = begin(conn, name)
    conn.execute(
        """SELECT capstan.workflow_start('w', NULL, %s || n, 'children', parent_lease => %s, step_id => n,
                                         parent_topic => 'done')
           FROM generate_series(1, %s::integer) AS n""",
        [name, parent, size],
    )
    return parent, dict(conn.execute("SELECT workflow_id, lease FROM capstan.workflow_claim('children', 'x', 20)"))


def test_collecting_a_child_that_reports_costs_the_same_however_many_there_are(conn):
    def cost_of_each(size):
        parent, children = reporting_family(conn, f"of{size}-", size)
        cost = 0
        for step, (name, child) in enumerate(children.items(), size + 1):
            receive = f"SELECT FROM capstan.workflow_recv('%s', {step}, 'done') WHERE %s"
            cost += buffers(conn, receive % (parent, "status = 'pending'"), 1)
            cost += buffers(conn, f"SELECT WHERE capstan.workflow_suspend('{parent}')", 1)
            cost += buffers(conn, f"SELECT capstan.workflow_complete('{child}')", 1)
            resume = "SELECT lease FROM capstan.workflow_claim('default', 'x', load_steps => false)"
            with conn.transaction(force_rollback=True):
                cost += buffers(conn, resume, 1)
            parent = value(conn, resume)
            cost += buffers(conn, receive % (parent, f"value ->> 'workflow_id' = '{name}'"), 1)
        return cost / len(children)

    few, many = cost_of_each(20), cost_of_each(10_000)
    print(f"buffers: {few}, {many}")
    assert many < few * 2


def test_a_report_to_a_parent_that_is_being_deleted_neither_waits_nor_stays(db, conn):
    _, children = reporting_family(conn, "parent", 1)
    with db.connect(autocommit=False) as other:
        other.execute("SELECT capstan.workflow_delete('{parent}')")
        complete(conn, children["parent1"])
        assert claim(conn) == []
    assert claim(conn) == []
    assert value(conn, "SELECT count(*) FROM capstan.workflow_message") == 0


@pytest.mark.parametrize("target", ["child20", "stranger"])
@pytest.mark.parametrize("ending", ["workflow_cancel", "workflow_delete"])
@pytest.mark.parametrize("begins", ["before the suspension", "during it", "after it"])
def test_a_wait_for_any_of_many_wakes_when_the_end_of_one_commits(db, conn, target, ending, begins):
    parent, children = family(conn, 20)
    begin(conn, "stranger")
    query = await_any(parent, [*children, "stranger"])
    assert value(conn, query) == "pending"
    with db.connect(autocommit=False) as other:

        def end_if(moment):
            if moment == begins:
                other.execute(f"SELECT capstan.{ending}(%s)", [[target]])

        end_if("before the suspension")
        with conn.transaction():
            assert suspend(conn, parent)
            end_if("during it")
        end_if("after it")
        assert claim(conn) == []
    (lease,) = claim(conn)
    status, outcomes = conn.execute(query.replace(str(parent), str(lease))).fetchone()
    assert (status, [outcome["workflow_id"] for outcome in outcomes]) == ("ready", [target])
