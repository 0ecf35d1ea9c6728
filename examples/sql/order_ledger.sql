-- The order workflows book money here. It has no unique key, and needs none:
-- a transactional step takes effect exactly once.
CREATE TABLE IF NOT EXISTS order_ledger (
    order_id text NOT NULL,
    entry text NOT NULL,
    cents integer NOT NULL
);
