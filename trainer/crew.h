// A crew computes a runner's lanes: the CPU's threads, or the GPUs of the process. The runner
// parses rows into one of two stages while the crew works on the other.
#pragma once

#include "common/exec/lane_tree.h"
#include "common/metrics/tally.h"
#include "trainer/client.h"
#include "trainer/config.h"
#include "trainer/feeds.h"

enum { SC_STAGES = 2 };

// What the runner and its crew share. It outlives the crew.
typedef struct {
    sc_runner_config config;
    sc_schema schema;
    sc_lanes lanes; // this trainer's
    sc_feed_vars feeds;
    sc_var_id score, loss;
    uint8_t sources[SC_MAX_TABLES]; // by table of the placement: the job's table that has its ids
    sc_client *client;
    sc_batch *batches[SC_STAGES]; // by lane
    int stage;                    // that was pulled last
    sc_pull pull;                 // of that stage, for the crew to give its rows and shares
    uint64_t random;              // the job's stream for all lanes
} sc_work;

// Finds the feeds and fetches in the configuration's program, and checks that they fit its job.
SC_MUST_USE sc_status sc_work_bind(sc_work *work);

typedef struct sc_crew sc_crew;

// In the order in which a stage meets them. Those marked * may be NULL.
typedef struct {
    // * Workers call it for each lane that they have just parsed.
    sc_status (*note_lane)(sc_crew *crew, int stage, uint32_t lane, const sc_worker *worker);
    // A worker calls it when every lane is parsed. The engine's owner makes the calls below.
    sc_status (*prepare)(sc_crew *crew, int stage, const sc_worker *worker);
    // * Starts to move the stage to the device.
    sc_status (*dispatch)(sc_crew *crew, int stage);
    sc_status (*pull)(sc_crew *crew);
    // Runs the program and, in training, pushes or applies the gradients. `tally` may be NULL.
    sc_status (*compute)(sc_crew *crew, sc_tally *tally);
    // * Ends the step, where that means waiting for the device. The next stage is dispatched first.
    sc_status (*conclude)(sc_crew *crew);
    // * Waits for all that is under way, and so completes the tallies.
    sc_status (*settle)(sc_crew *crew);
    // * The scores of the lane just computed: [its good rows, sc_job_score_count].
    const float *(*scores)(const sc_crew *crew, uint32_t lane);
    // * Their losses, one for each row.
    const float *(*losses)(const sc_crew *crew, uint32_t lane);
    void (*destroy)(sc_crew *crew);
} sc_crew_ops;

// The first member of each crew.
struct sc_crew {
    const sc_crew_ops *ops;
    const sc_work *work;
};

SC_MUST_USE sc_status sc_cpu_crew_create(const sc_work *work, sc_crew **crew);
SC_MUST_USE sc_status sc_gpu_crew_create(const sc_work *work, sc_crew **crew);

// The stream of one of the trainer's lanes in the pulled step.
uint64_t sc_lane_random(const sc_work *work, uint32_t lane);

// A lane's batch, split by table. A zeroed one is empty.
typedef struct {
    sc_feeds feeds;
    sc_arena arena;
} sc_staged_lane;

SC_MUST_USE sc_status sc_stage_lane(const sc_work *work, int stage, uint32_t lane,
                                    sc_staged_lane *staged);

// Whether pushes carry the shows and clicks of their keys.
static inline bool sc_counts_shows(const sc_work *work) {
    return work->config.training && work->config.job->rows.counts;
}

// Adds the rows' shows and clicks of one table's keys. `index` has each id's place in `counts`.
void sc_count_shows(const sc_work *work, const sc_feeds *feeds, size_t table, const uint32_t *index,
                    sc_shows *counts);

// Tallies a lane's rows, once it has told them what the job's labels are, and whether its weights
// count.
SC_MUST_USE sc_status sc_tally_lane(const sc_work *work, sc_scored_rows scored, sc_tally *tally);

// Refuses losses of that step that are not finite.
SC_MUST_USE sc_status sc_check_losses(const sc_work *work, uint64_t step, size_t rows,
                                      const float *losses);

// A program may be anything, and how many rows its results have shows only once it has run.
SC_MUST_USE sc_status sc_check_rows(const sc_work *work, const sc_executor *executor, size_t rows);

// A job's own program may give any scores, and descend any loss. This refuses scores that have no
// metrics, and overwrites the losses, which the crew owns, with those that the metrics are named
// for. For a model of the zoo it does nothing.
SC_MUST_USE sc_status sc_judge_scores(const sc_work *work, sc_scored_rows scored);
