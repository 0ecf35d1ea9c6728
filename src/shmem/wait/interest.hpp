// Which jobs somebody has lately begun to wait for, so that the ending of any other job need tell nobody.
// It is advice: a restart forgets it, and so may a later id. Whoever notes an interest must look again by itself.
#pragma once

#include <cstdint>

namespace capstan::shmem {

// Note first and then look at the job; the one who ends it writes first and then asks. One of them sees the other.
void note_interest(int64_t id);
bool has_interest(int64_t id);

}  // namespace capstan::shmem
