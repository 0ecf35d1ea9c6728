// Written by ./dev generate from every CREATE TABLE in src. Do not edit.
#include "schema/access_grant.hpp"
#include "schema/access_rule.hpp"
#include "schema/activation.hpp"
#include "schema/app_release.hpp"
#include "schema/batch.hpp"
#include "schema/batch_change.hpp"
#include "schema/dependency.hpp"
#include "schema/entry.hpp"
#include "schema/handler.hpp"
#include "schema/history.hpp"
#include "schema/id_checkpoint.hpp"
#include "schema/installed_trait.hpp"
#include "schema/job_review.hpp"
#include "schema/key_hold.hpp"
#include "schema/partition_pause.hpp"
#include "schema/partition_setting.hpp"
#include "schema/queue.hpp"
#include "schema/rate_ledger.hpp"
#include "schema/schedule.hpp"
#include "schema/schedule_run.hpp"
#include "schema/stats_refresh.hpp"
#include "schema/stats_snapshot.hpp"
#include "schema/tombstone.hpp"
#include "schema/topic_binding.hpp"
#include "schema/worker.hpp"
#include "schema/workflow.hpp"
#include "schema/workflow_event.hpp"
#include "schema/workflow_message.hpp"
#include "schema/workflow_open_wait.hpp"
#include "schema/workflow_step.hpp"
#include "schema/workflow_stream_entry.hpp"
#include "schema/workflow_wake.hpp"
#include "schema/workflow_watch.hpp"

namespace capstan::schema {

pg::Table access_grant::table("access_grant", {kRoleName, kLevel, kRoleId, kQueues}, {kPrimaryKey});

pg::Table access_rule::table("access_rule", {kObject, kLevel}, {kPrimaryKey});

pg::Table activation::table("activation", {kDatabase}, {kPrimaryKey});

pg::Table app_release::table("app_release", {kOrdinal, kRegisteredAt, kPromotedAt, kApp, kAppVersion},
                             {kPrimaryKey, kByRecency});

pg::Table batch::table("batch",
                       {kBatchId, kCreatedAt, kTotal, kSucceeded, kFailed, kCancelled, kRetention, kSealedAt,
                        kCancelledAt, kFinishedAt, kFinishJobId, kBatch, kFinishQueue, kFinishName, kTimerPlace,
                        kFinishPayload, kReach},
                       {kPrimaryKey, kById, kByTimerPlace});

pg::Table batch_change::table("batch_change", {kBatchId, kTotal, kSucceeded, kFailed, kCancelled, kPlace},
                              {kPrimaryKey, kByBatch});

pg::Table dependency::table("dependency", {kParent, kChild}, {kPrimaryKey, kByChild});

pg::Table entry::table("entry",
                       {kId,
                        kEnqueuedAt,
                        kRunAt,
                        kClaimedAt,
                        kLeaseExpiresAt,
                        kLeaseSecret,
                        kExpiresAt,
                        kFinishedAt,
                        kLapsedAt,
                        kDebounceUntil,
                        kClaimDuration,
                        kLeaseDuration,
                        kBackoffBase,
                        kBackoffMax,
                        kDeadRetention,
                        kDoneRetention,
                        kPriority,
                        kAttempts,
                        kMaxAttempts,
                        kState,
                        kKeyReleased,
                        kConsumerGroup,
                        kQueue,
                        kWorker,
                        kPlace,
                        kPartitionPlace,
                        kTurnPlace,
                        kTimerPlace,
                        kLapsePlace,
                        kKeyPlace,
                        kName,
                        kPartitionKey,
                        kDedupKey,
                        kWorkflowId,
                        kApp,
                        kAppVersion,
                        kLastError,
                        kResult,
                        kMetadata,
                        kPayload,
                        kReplaced,
                        kCancelled,
                        kHoldsLine,
                        kTimeout,
                        kOrderKey,
                        kLinePlace,
                        kBatch,
                        kBatchId,
                        kBatchPlace,
                        kWaiting,
                        kHasDependents,
                        kProgress,
                        kAttemptLog},
                       {kPrimaryKey, kByBatchPlace, kByHoldsLine, kByKeyPlace, kByLapsePlace, kByLinePlace,
                        kByPartitionPlace, kByPlace, kByTimerPlace, kByTurnPlace});

pg::Table handler::table("handler",
                         {kQueue, kConsumerGroup, kName, kFunctionSchema, kFunctionName, kTakesPayload, kConcurrency,
                          kRunAs, kRoleId},
                         {kPrimaryKey});

pg::Table history::table("history",
                         {kStartsAt, kEnqueued, kAcked, kRetried, kDead, kFailed, kDepth, kSeconds, kIsWorkflow,
                          kOtherNames, kQueue, kName, kWaiting, kRunning},
                         {kPrimaryKey});

pg::Table id_checkpoint::table("id_checkpoint", {kOnlyRow, kId}, {kPrimaryKey});

pg::Table installed_trait::table("installed_trait", {kRelation, kKind, kTrait}, {kPrimaryKey});

pg::Table job_review::table("job_review", {kId, kFirstChild, kLastChild, kTries, kCause, kPlace},
                            {kPrimaryKey, kBySuperseded});

pg::Table key_hold::table("key_hold", {kPlace, kTimerPlace, kDedupKey}, {kPrimaryKey, kByTimerPlace});

pg::Table partition_pause::table("partition_pause", {kQueue, kPartitionKey, kPausedUntil}, {kPrimaryKey});

pg::Table partition_setting::table("partition_setting",
                                   {kQueue, kPartitionKey, kConcurrency, kRateLimit, kRatePeriod, kWeight},
                                   {kPrimaryKey, kByConcurrency, kByRateLimit, kByWeight});

pg::Table queue::table("queue",
                       {kQueue,
                        kLeaseDuration,
                        kMaxAttempts,
                        kBackoffBase,
                        kBackoffMax,
                        kDeadRetention,
                        kDoneRetention,
                        kOnExhausted,
                        kDeadLetterQueue,
                        kNotify,
                        kConcurrency,
                        kWorkerConcurrency,
                        kRateLimit,
                        kRatePeriod,
                        kPartitionConcurrency,
                        kPartitionWorkerConcurrency,
                        kPartitionRateLimit,
                        kPartitionRatePeriod,
                        kOrdered,
                        kFair,
                        kWorkflowRetention,
                        kApp,
                        kPausedUntil,
                        kConsumerGroups,
                        kTimeout},
                       {kPrimaryKey});

pg::Table rate_ledger::table("rate_ledger", {kPlace, kTimerPlace, kClaims}, {kPrimaryKey, kByTimerPlace});

pg::Table schedule::table(
    "schedule", {kName,           kCron,          kTimeZone,     kQueue,       kWorkflow,   kPayload,   kCatchUp,
                 kOverlap,        kApp,           kPaused,       kLastFiredAt, kNextFireAt, kLastJobId, kLastWorkflowId,
                 kBackfillNextAt, kBackfillUntil, kLastError,    kDueAt,       kJobName,    kPriority,  kMaxAttempts,
                 kTimeout,        kExpiresIn,     kPartitionKey, kMetadata,    kSql,        kRunAs,     kRoleId},
    {kPrimaryKey, kByDueAt, kByWithSql});

pg::Table schedule_run::table("schedule_run",
                              {kId, kOrdinal, kScheduledAt, kStartedAt, kFinishedAt, kSchedule, kConsumerGroup,
                               kWorkflowId, kStatus, kError, kQueue},
                              {kPrimaryKey, kBySchedule});

pg::Table stats_refresh::table("stats_refresh", {kOnlyRow, kRefreshedAt}, {kPrimaryKey});

pg::Table stats_snapshot::table("stats_snapshot",
                                {kReady, kDelayed, kProcessing, kLapsed, kExpired, kDead, kDone, kOldestReadyAge,
                                 kQueue, kConsumerGroup, kKind},
                                {kPrimaryKey});

pg::Table tombstone::table("tombstone",
                           {kId, kLeaseSecret, kCancelled, kIsHorizon, kQueue, kConsumerGroup, kAttemptOutcome,
                            kTimerPlace, kError, kVoidFrom},
                           {kPrimaryKey, kByHorizon, kByTimerPlace, kByVoid});

pg::Table topic_binding::table("topic_binding", {kPrefix, kPattern, kQueue}, {kPrimaryKey});

pg::Table worker::table("worker",
                        {kName, kToken, kRegisteredAt, kLastSeen, kLapsesAt, kTimeout, kQueues, kMetadata, kReach},
                        {kPrimaryKey, kByToken});

pg::Table workflow::table("workflow", {kId,         kCreatedAt,    kRound,           kPriority,        kMaxAttempts,
                                       kSuspended,  kHasWaited,    kGracefulTimeout, kCancelDelivered, kWorkflowId,
                                       kState,      kName,         kQueue,           kStartedAt,       kTimeout,
                                       kDeadline,   kFinishedAt,   kPlace,           kCancelReason,    kApp,
                                       kAppVersion, kPartitionKey, kDedupKey,        kRequestId,       kFirstLease,
                                       kSchedule,   kParentId,     kParent,          kParentRound,     kParentStep,
                                       kForkedFrom, kForkSource,   kAttempts,        kWorker,          kAttributes,
                                       kMetadata,   kInput,        kOutput,          kError,           kOrderKey,
                                       kClaimedAt,  kAttemptLog,   kParentTopic},
                          {kPrimaryKey, kByAttributes, kByCreation, kByFinish, kByName, kByParent, kByParentAndFinish,
                           kByPlace, kByQueue, kBySchedule, kBySource, kByState, kByVersion, kById});

pg::Table workflow_event::table("workflow_event", {kWorkflow, kOrdinal, kSetAt, kRound, kStepId, kKey, kValue},
                                {kPrimaryKey});

pg::Table workflow_message::table("workflow_message",
                                  {kWorkflow, kOrdinal, kSentAt, kConsumedRound, kTopic, kMessage, kIdempotencyKey,
                                   kConsumedStep, kConsumedAt, kUnreadPlace},
                                  {kPrimaryKey, kByKey, kByUnread});

pg::Table workflow_open_wait::table("workflow_open_wait",
                                    {kWorkflow, kStartedAt, kEndsAt, kStepId, kAnyTarget, kStepName, kSubject,
                                     kTargetIds, kTargets},
                                    {kPrimaryKey, kByPublisher});

pg::Table workflow_step::table("workflow_step",
                               {kWorkflow, kOrdinal, kFinishedAt, kStepId, kStepName, kOutput, kError, kStartedAt,
                                kStatus, kChildId, kRequestedName, kRequestedId},
                               {kPrimaryKey});

pg::Table workflow_stream_entry::table("workflow_stream_entry",
                                       {kWorkflow, kStreamOffset, kWrittenAt, kRound, kStepId, kKey, kValue, kWriter,
                                        kReplacesFrom, kWriteNumber},
                                       {kPrimaryKey, kByStep});

pg::Table workflow_wake::table("workflow_wake", {kWorkflow, kPlace, kSettled}, {kPrimaryKey});

pg::Table workflow_watch::table("workflow_watch", {kWorkflow, kSignal, kQueue}, {kPrimaryKey, kBySignal});

}  // namespace capstan::schema
