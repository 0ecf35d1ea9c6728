// A burst that finds the earlier job of its key locked cannot mark it as replaced, and leaves a review for a sweep.
#pragma once

#include "core/lease.hpp"

namespace capstan::queue {

bool is_to_be_superseded(JobId id);

}  // namespace capstan::queue
