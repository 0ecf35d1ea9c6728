# `make dist` writes the archive that PGXN distributes, from the last commit.
DIST_NAME = $(EXTENSION)-$(EXTVERSION)

.PHONY: dist
dist:
	git archive --format=zip --prefix=$(DIST_NAME)/ --output=$(DIST_NAME).zip HEAD
