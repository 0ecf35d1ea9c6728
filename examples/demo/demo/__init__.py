"""A tour of pg_capstan: worker processes drain a queue through failures, then workflows run."""
