-- Filled by the install script, so a dump leaves it out.
CREATE TABLE capstan.access_rule (
    object text PRIMARY KEY,
    level text NOT NULL CHECK (level IN ('any', 'monitor', 'producer', 'worker', 'admin'))
);
COMMENT ON TABLE capstan.access_rule IS 'The lowest level that may use each public function and view. Private.';

