-- Filled by the install script, so a dump leaves it out.
CREATE TABLE capstan.access_rule (
    object text PRIMARY KEY,
    level text NOT NULL CHECK (level IN ('any', 'monitor', 'producer', 'worker', 'admin'))
);
COMMENT ON TABLE capstan.access_rule IS 'The lowest level that may use each public function and view. Private.';
COMMENT ON COLUMN capstan.access_rule.object IS 'The function''s or view''s name.';
COMMENT ON COLUMN capstan.access_rule.level IS 'The level; any means every one.';

