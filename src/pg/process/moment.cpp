#include "pg/process/moment.hpp"

#include "pg/server.hpp"

extern "C" {
#include <access/xact.h>
#include <utils/snapmgr.h>
}

namespace capstan::pg {

Moment::Moment()
    : snapshot_(guard([] {
        CommandCounterIncrement();
        return RegisterSnapshot(GetLatestSnapshot());
      })) {}

Moment::~Moment() {
  release([this] { UnregisterSnapshot(snapshot_); });
}

}  // namespace capstan::pg
