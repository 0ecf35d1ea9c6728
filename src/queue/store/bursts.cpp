#include "queue/store/bursts.hpp"

#include "pg/storage/table.hpp"
#include "schema/job_review.hpp"

namespace capstan::queue {

bool is_to_be_superseded(JobId id) {
  pg::OpenTable reviews(schema::job_review::table, pg::Access::read);
  return reviews.find(schema::job_review::kBySuperseded, {pg::to_value(id)}).has_value();
}

}  // namespace capstan::queue
