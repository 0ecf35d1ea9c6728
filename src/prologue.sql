\echo Use "CREATE EXTENSION pg_capstan" to load this file. \quit

-- The library reads its tables' pages itself.
SET LOCAL default_table_access_method = heap;

