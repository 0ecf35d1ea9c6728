#!/usr/bin/env python3
"""Serves capstan.metrics() to Prometheus. Connect it as a role with the access level `monitor`."""

import argparse
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import psycopg

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def read_metrics(dsn: str) -> str:
    # A connection per scrape follows a failover, and holds nothing in between.
    with psycopg.connect(dsn, connect_timeout=5, client_encoding="utf8") as connection:
        connection.execute("SET LOCAL statement_timeout = '5s'")
        ((text,),) = connection.execute("SELECT capstan.metrics()").fetchall()
        return str(text)


class Scrape(BaseHTTPRequestHandler):
    def __init__(self, dsn: str, *arguments: Any) -> None:
        self.dsn = dsn
        super().__init__(*arguments)

    def do_GET(self) -> None:
        if self.path != "/metrics":
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        try:
            body = read_metrics(self.dsn).encode()
        except psycopg.Error as error:
            self.log_error("%s", error)
            self.send_error(HTTPStatus.SERVICE_UNAVAILABLE)
            return
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", CONTENT_TYPE)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Only failures are worth a line."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dsn", nargs="?", default="", help="connection string (default: the PG* variables)")
    parser.add_argument("--address", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=9477, help="port to listen on (default: %(default)s)")
    options = parser.parse_args()
    ThreadingHTTPServer((options.address, options.port), partial(Scrape, options.dsn)).serve_forever()


if __name__ == "__main__":
    main()
