extern "C" {
#include <postgres.h>

#include <fmgr.h>
#pragma GCC visibility push(default)
PG_MODULE_MAGIC;
#pragma GCC visibility pop
}
