# `make dist` writes the archive that PGXN distributes, from the last commit.
DIST_NAME = $(basename $(DATA_built:$(EXTENSION)--%=$(EXTENSION)-%))

.PHONY: dist
dist:
	git archive --format=zip --prefix=$(DIST_NAME)/ --output=$(DIST_NAME).zip HEAD
