"""READ COMMITTED transactions with savepoints, over a dictionary of frozen rows.

A key is a tuple whose first item names the kind of row. None marks a deleted row.
"""


class History:
    def __init__(self):
        self.committed = {}
        self.open = []


class Transaction:
    def __init__(self, history):
        self.history = history
        self.layers = [{}]
        # Rows that the engine was free to lock in passing, such as lapsed jobs.
        self.touched = set()
        # Every version written, also those that were overwritten since.
        self.journal = []
        history.open.append(self)

    def others(self):
        return [other for other in self.history.open if other is not self]

    def get(self, key):
        for layer in (*reversed(self.layers), self.history.committed):
            if key in layer:
                return layer[key]
        return None

    def rows(self, kind):
        merged = dict(self.history.committed)
        for layer in self.layers:
            merged.update(layer)
        return [row for key, row in merged.items() if key[0] == kind and row]

    def uncommitted_elsewhere(self, kind):
        """The versions that some ending of another transaction would commit."""
        layers = [layer for other in self.others() for layer in other.layers]
        return [r for layer in layers for k, r in layer.items() if k[0] == kind and r]

    def ever_written_elsewhere(self, kind):
        journal = [item for other in self.others() for item in other.journal]
        return [row for key, row in journal if key[0] == kind and row]

    def written_elsewhere(self, key):
        return any(key in layer for other in self.others() for layer in other.layers)

    def written_here(self, key):
        return any(key in layer for layer in self.layers)

    def touched_elsewhere(self, key):
        return any(key in other.touched for other in self.others())

    def put(self, key, row):
        assert not self.written_elsewhere(key), f"two transactions changed {key}"
        self.layers[-1][key] = row
        self.journal.append((key, row))

    def savepoint(self):
        self.layers.append({})

    def release_savepoint(self):
        innermost = self.layers.pop()
        self.layers[-1].update(innermost)

    def rollback_savepoint(self):
        self.layers.pop()

    def commit(self):
        for layer in self.layers:
            self.history.committed.update(layer)
        self.history.committed = {k: r for k, r in self.history.committed.items() if r}
        self.history.open.remove(self)

    def rollback(self):
        self.history.open.remove(self)
