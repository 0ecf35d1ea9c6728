\echo Use "CREATE EXTENSION pg_capstan" to load this file. \quit


