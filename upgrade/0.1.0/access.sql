-- The levels viewer and reader are new.
ALTER TABLE capstan.access_rule DROP CONSTRAINT access_rule_level_check,
    ADD CHECK (level IN ('any', 'reader', 'monitor', 'viewer', 'producer', 'worker', 'admin'));

