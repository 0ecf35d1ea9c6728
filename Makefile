EXTENSION = pg_capstan
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(EXTENSION).control)

MODULE_big = $(EXTENSION)
OBJS := $(addsuffix folder.o,$(sort $(dir $(wildcard src/*.cpp src/*/*.cpp src/*/*/*.cpp))))
# The releases that ALTER EXTENSION can update from, each in one step.
RELEASES := $(notdir $(patsubst %/.,%,$(wildcard upgrade/*/.)))
FRESH_SCRIPT = $(EXTENSION)--$(EXTVERSION).sql
DATA_built = $(FRESH_SCRIPT) $(RELEASES:%=$(EXTENSION)--%--$(EXTVERSION).sql)

# A script lists each feature after those it depends on: its tables first, then its views.
FEATURES = access queue workflow schedule handler maintenance monitor safeguard
in_feature = $(sort $(wildcard src/$(1)/$(2).sql src/$(1)/*/$(2).sql))
leading_sql = $(call in_feature,$(1),tables) $(call in_feature,$(1),views)
feature_sql = $(leading_sql) $(filter-out $(leading_sql),$(call in_feature,$(1),*))
FEATURES_SQL := src/errors.sql $(foreach feature,$(FEATURES),$(call feature_sql,$(feature)))

REGRESS := $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=$(EXTENSION)

PG_CPPFLAGS = -Isrc -DCAPSTAN_VERSION='"$(EXTVERSION)"'
EXTRA_CLEAN = $(OBJS:.o=.d)

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
override with_llvm = no
include $(PGXS)

# The server's own C++ flags suit the compiler that built it, which need not be this one.
OPTIMIZE ?= -O3 -flto=auto -g
# On x86, GCC would copy and clear rows with `rep`, which at their size is slower than the C library. Others lack the flag.
QUICK_COPIES := $(shell flag=-mstringop-strategy=libcall; $(CXX) $$flag -E -xc++ /dev/null >/dev/null 2>&1 && echo $$flag)
CAPSTAN_CXXFLAGS = -std=c++20 -fPIC -fno-plt -fvisibility=hidden -fvisibility-inlines-hidden -fno-strict-aliasing -fwrapv \
	-Wall -Wextra -Wno-subobject-linkage -MMD -MP $(QUICK_COPIES) $(OPTIMIZE) $(COPT)
# Link-time optimisation ignores the pragma in src/pg/memory.hpp, and takes an empty std::optional for uninitialised.
CAPSTAN_LINK_FLAGS = $(filter-out -MMD -MP,$(CAPSTAN_CXXFLAGS)) -Wno-stringop-overread -Wno-maybe-uninitialized
# What PGXS links with.
COMPILER = $(CXX) $(CAPSTAN_LINK_FLAGS)

# A folder is compiled as one unit, which is six times faster: most of the time goes into the headers that its files share.
as_one_unit = $(addprefix -include ,$(filter-out $(lastword $(1)),$(1))) -c $(lastword $(1))
.SECONDEXPANSION:
%/folder.o: $$(wildcard $$*/*.cpp)
	$(CXX) $(CAPSTAN_CXXFLAGS) -isystem $(includedir_server) $(CPPFLAGS) $(call as_one_unit,$(sort $(wildcard $*/*.cpp))) -o $@

# The folders are there so that a file which has been removed counts as a change.
ALL_SQL := Makefile $(FEATURES_SQL) $(wildcard src/*.sql src/*/. src/*/*/. upgrade/*.* upgrade/*/*.sql)

$(FRESH_SCRIPT): $(ALL_SQL)
	cat src/prologue.sql $(FEATURES_SQL) src/epilogue.sql > $@

# An upgrade tries today's source, adapts what exists to it, and then applies it. See docs/contributing.md.
$(EXTENSION)--%--$(EXTVERSION).sql: $(ALL_SQL)
	{ cat src/prologue.sql upgrade/before.sql $(sort $(wildcard upgrade/$*/*.sql)) && \
	  echo 'CALL capstan_script.make_room_for($$source$$' && cat $(FEATURES_SQL) && echo '$$source$$);' && \
	  sed -E -f upgrade/over_existing.sed $(FEATURES_SQL) && cat upgrade/after.sql src/epilogue.sql; } > $@

-include $(OBJS:.o=.d)
-include tools/dist.mk
