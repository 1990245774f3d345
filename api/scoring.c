// Scoring files with a model.
#include "api/model.h"

#include "api/plan.h"
#include "common/passes/distribute.h"
#include "pserver/server.h"
#include "trainer/scorer.h"

static bool has_key(const void *server, uint64_t key) {
    return sc_server_has_key(server, key);
}

static sc_post post_of(sc_scoring *s, sc_address address) {
    return (sc_post){{.pservers = 1, .trainers = 1, .ranks = 1}, address, &s->router.bag};
}

sc_status sc_scoring_open(const sc_model *model, sc_names patterns, int threads, sc_scoring *s) {
    *s = (sc_scoring){model, {patterns, .command = model->command}};
    SC_TRY(sc_file_list_expand(&s->sources, &s->files));
    SC_TRY(sc_make_scoring_program(&model->program, &s->scoring));
    SC_TRY(sc_make_pserver_program(&model->program, &s->serving));
    SC_TRY(sc_place(&model->program, 1, model->job.train.batch, &s->placement));
    // With the run's own arithmetic, its scores repeat exactly.
    sc_cpu_level level = sc_cpu_nearest_level(model->checkpoint.manifest->arithmetic);
    SC_TRY(sc_engine_start(threads, level, &s->engine));
    sc_post post = post_of(s, SC_PSERVER(0));
    sc_server_config server = {{&s->serving, &s->placement, &s->engine,
                                .rules = {.bfloat16 = model->job.rows.bfloat16},
                                .budget = model->budget, .labels = sc_job_label_count(&model->job)},
                               .from = &model->checkpoint};
    sc_node **node = NULL;
    SC_TRY(sc_router_add(&s->router, &node));
    return sc_server_create(&server, &post, node);
}

void sc_scoring_close(sc_scoring *s) {
    sc_router_free(&s->router);
    sc_engine_stop(&s->engine);
    sc_placement_free(&s->placement);
    sc_program_free(&s->serving);
    sc_program_free(&s->scoring);
    sc_file_list_free(&s->files);
}

static sc_status emit_rows(void *context, const sc_scored_lane *lane) {
    const sc_score_options *options = context;
    return sc_emit_rows(lane, options->sink, options->context);
}

static sc_status run_scorer(sc_scoring *s, const sc_file_list *files,
                            const sc_score_options *options, sc_node **node) {
    sc_node *server = s->router.nodes.at[0];
    sc_node_enter(server, 0); // a new scorer numbers its mail from the start
    sc_post post = post_of(s, SC_TRAINER(0));
    sc_runner_config runner = {&s->model->job,
                               files,
                               &s->scoring,
                               &s->placement,
                               &s->engine,
                               .labelled = options->tally != NULL,
                               .keep = options->keep,
                               .made = options->made};
    sc_scorer_config scorer = {runner,           options->tally,    options->lane_sink,
                               options->context, {has_key, server}, options->bad_rows};
    if (options->sink) {
        scorer.sink = emit_rows;
        scorer.context = (void *)options;
    }
    if (options->tally)
        SC_TRY(sc_tally_prepare(&s->model->job, options->tally));
    SC_TRY(sc_scorer_create(&scorer, &post, node));
    return sc_router_run(&s->router);
}

sc_status sc_score(sc_scoring *s, const sc_score_options *options) {
    sc_file_list some = {.files = {s->files.files.at + options->first, options->count},
                         s->files.pipes};
    sc_node **node = NULL;
    SC_TRY(sc_router_add(&s->router, &node));
    sc_status outcome = run_scorer(s, &some, options, node);
    sc_node_destroy(node);
    s->router.nodes.count--;
    return outcome;
}
