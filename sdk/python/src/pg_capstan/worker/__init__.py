"""Claims work, keeps its leases, and hands it to threads, an event loop or processes."""
