EXTENSION = pg_capstan
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(EXTENSION).control)

MODULE_big = $(EXTENSION)
OBJS := $(patsubst %.cpp,%.o,$(sort $(wildcard src/*.cpp src/*/*.cpp)))
DATA_built = $(EXTENSION)--$(EXTVERSION).sql
DATA := $(wildcard $(EXTENSION)--*--*.sql)

# The install script lists each feature after those it depends on, and its tables and views first.
FEATURES = access queue workflow schedule maintenance monitor
leading_sql = $(wildcard src/$(1)/tables.sql) $(wildcard src/$(1)/views.sql)
feature_sql = $(leading_sql) $(filter-out $(leading_sql),$(sort $(wildcard src/$(1)/*.sql)))
INSTALL_SQL := src/prologue.sql $(foreach feature,$(FEATURES),$(call feature_sql,$(feature))) src/epilogue.sql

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
CAPSTAN_CXXFLAGS = -std=c++20 -fPIC -fno-plt -fvisibility=hidden -fvisibility-inlines-hidden -fno-strict-aliasing -fwrapv \
	-Wall -Wextra -MMD -MP $(OPTIMIZE) $(COPT)
# Link-time optimisation ignores the pragma in src/pg/memory.hpp, and takes an empty std::optional for uninitialised.
CAPSTAN_LINK_FLAGS = $(filter-out -MMD -MP,$(CAPSTAN_CXXFLAGS)) -Wno-stringop-overread -Wno-maybe-uninitialized
# What PGXS links with.
COMPILER = $(CXX) $(CAPSTAN_LINK_FLAGS)

src/%.o: src/%.cpp
	$(CXX) $(CAPSTAN_CXXFLAGS) -isystem $(includedir_server) $(CPPFLAGS) -c $< -o $@

$(DATA_built): $(INSTALL_SQL) $(wildcard src/*/.)
	cat $(INSTALL_SQL) > $@

-include $(OBJS:.o=.d)
-include tools/dist.mk
