// The GPUs' crew. Each GPU runs the program once for all its lanes, their gradients are summed by
// NCCL, and then either the GPUs apply them or the pservers do.
#include "trainer/crew.h"

#include "common/passes/replicate.h"
#include "common/passes/transform.h"
#include "trainer/gpu/relay.h"
#include "trainer/gpu/residence.h"
#include "trainer/gpu/results.h"

// Small enough that the last layers' gradients travel while the first layers' are computed.
enum { BUCKET_BYTES = 128 << 10 };

typedef struct gpu_crew gpu_crew;

// What one GPU's `prefetch`, `recv` and `send` are served from.
typedef struct {
    const gpu_crew *crew;
    size_t gpu;
    size_t *starts;        // of its lanes that have rows
    uint64_t *random;      // likewise
    const void **grads;    // by variable
    sc_segments *segments; // by table
} station;

struct gpu_crew {
    sc_crew crew;
    sc_arena arena;
    sc_program plan;
    sc_lockstep lockstep;
    station *stations; // by GPU
    sc_intake intakes[SC_STAGES];
    sc_results results;
    sc_relay relay;         // made when it is first needed
    sc_residence *resident; // NULL if the pulled step's parameters are on pservers
};

static const sc_intake *pulled(const gpu_crew *c) {
    return &c->intakes[c->crew.work->stage];
}

static size_t table_number(const gpu_crew *c, sc_var_id table) {
    return sc_table_number(c->crew.work->config.placement, table);
}

static sc_status note_lane(sc_crew *crew, int stage, uint32_t lane, const sc_worker *worker) {
    return sc_stage_lane(crew->work, stage, lane, &((gpu_crew *)crew)->intakes[stage].lanes[lane]);
}

static sc_status prepare(sc_crew *crew, int stage, const sc_worker *worker) {
    return sc_intake_pack(&((gpu_crew *)crew)->intakes[stage], worker);
}

static sc_status dispatch(sc_crew *crew, int stage) {
    sc_intake *intake = &((gpu_crew *)crew)->intakes[stage];
    sc_residence *residence = crew->work->config.residence;
    SC_TRY(sc_intake_dispatch(intake));
    for (size_t t = 0; residence->held && t < crew->work->schema.tables; t++)
        SC_TRY(sc_holdings_allow(&residence->holdings, intake->tables[t].keys));
    return SC_OK;
}

static sc_status pull(sc_crew *crew) {
    gpu_crew *c = (gpu_crew *)crew;
    const sc_work *work = crew->work;
    sc_residence *residence = work->config.residence;
    SC_DURING(work->config.engine->owner, SC_PULL);
    SC_TRY(sc_intake_await(&c->intakes[work->stage]));
    c->resident = residence->held ? residence : NULL;
    if (c->resident) { // the pserver then only keeps track of the job
        sc_pull asked = work->pull;
        asked.rows = pulled(c)->rows;
        return sc_client_pull(work->client, &asked);
    }
    if (!c->relay.work)
        SC_TRY(sc_relay_init(work, &c->relay));
    return sc_relay_pull(&c->relay, pulled(c));
}

static size_t serve_height(void *context, sc_var_id table) {
    const gpu_crew *c = ((const station *)context)->crew;
    return sc_intake_ids(pulled(c), table_number(c, table))->distinct;
}

static void serve_prefetch(void *context, sc_var_id table, sc_tensor *rows,
                           sc_tensor *const *indexes, size_t count) {
    station *s = context;
    const gpu_crew *c = s->crew;
    const sc_work *work = c->crew.work;
    size_t number = table_number(c, table);
    const sc_id_load *load = &sc_intake_ids(pulled(c), number)->loads[s->gpu];
    if (c->resident)
        sc_holdings_prefetch(&c->resident->holdings, s->gpu, table, work->config.training,
                             load->found.keys, rows);
    else
        sc_relay_prefetch(&c->relay, work->config.gpus->at[s->gpu], table, rows);
    indexes[0]->data = load->found.index + load->first_key;
    // A GPU that has all the rows has sorted their ids already.
    s->segments[number] =
        (sc_segments){sc_height(rows), load->found.starts, load->found.places, load->found.rows};
    indexes[0]->segments =
        pulled(c)->loads[s->gpu].rows == pulled(c)->rows ? &s->segments[number] : NULL;
}

static void *serve_recv(void *context, sc_var_id parameter) {
    const station *s = context;
    const gpu_crew *c = s->crew;
    return sc_dense_at(c->resident ? &c->resident->holdings.dense : &c->relay.dense, s->gpu,
                       parameter);
}

static void serve_send(void *context, sc_var_id parameter, const void *grad) {
    ((station *)context)->grads[parameter] = grad;
}

// A GPU whose lanes have all run dry runs the program on no rows, and so joins every sum.
static sc_status feed_replica(gpu_crew *c, size_t gpu) {
    static const sc_remote remote = {serve_prefetch, serve_recv, serve_send, serve_height};
    const sc_work *work = c->crew.work;
    const sc_intake *intake = pulled(c);
    const sc_load *load = &intake->loads[gpu];
    station *s = &c->stations[gpu];
    sc_lanes lanes = sc_lanes_of_gpu(work, gpu);
    size_t count = 0;
    for (uint32_t place = lanes.first; place < lanes.first + lanes.count; place++) {
        if (intake->starts[place + 1] == intake->starts[place])
            break;
        s->random[count] = sc_lane_random(work, intake->order[place]);
        s->starts[++count] = intake->starts[place + 1] - load->first_row;
    }
    sc_replica *replica = &c->lockstep.replicas[gpu];
    replica->context =
        (sc_run_context){.remote = &remote, .lane = s, .lanes = {count, s->starts, s->random}};
    return sc_intake_feed(intake, gpu, replica->executor);
}

static sc_status apply_on_gpus(gpu_crew *c) {
    const sc_work *work = c->crew.work;
    const sc_program *program = work->config.program;
    const sc_intake *intake = pulled(c);
    SC_DURING(work->config.engine->owner, SC_PUSH);
    sc_gradients gradients = {(int64_t)work->pull.step, intake};
    for (size_t g = 0; g < work->config.gpus->count; g++)
        gradients.grads[g] = c->stations[g].grads;
    for (sc_var_id id = 1; id < program->vars.count; id++) {
        const sc_tensor *type = &program->types.at[id];
        const void *grad = c->stations[0].grads[id];
        if (!grad)
            continue;
        size_t rows = type->kind == SC_TABLE ? serve_height(c->stations, id) : sc_height(type);
        sc_results_watch(&c->results, id, rows * sc_width(type), grad);
    }
    for (size_t t = 0; t < work->config.placement->tables.count; t++)
        sc_holdings_expect(&c->resident->holdings, t, sc_intake_ids(intake, t)->distinct);
    return sc_updates_apply(&c->resident->updates, &gradients);
}

static sc_status compute(sc_crew *crew, sc_tally *tally) {
    gpu_crew *c = (gpu_crew *)crew;
    const sc_work *work = crew->work;
    if (pulled(c)->rows == 0) // other trainers have the step's rows, or all are bad
        return SC_OK;
    if (!c->resident)
        SC_TRY(sc_relay_unpack(&c->relay));
    for (size_t g = 0; g < work->config.gpus->count; g++)
        SC_TRY(feed_replica(c, g));
    SC_TRY(sc_lockstep_run(&c->lockstep, work->config.engine->owner));
    if (c->resident && work->config.training)
        SC_TRY(apply_on_gpus(c));
    SC_TRY(sc_results_send(&c->results, pulled(c), &c->lockstep, tally));
    return sc_intake_release(&c->intakes[work->stage]);
}

// With the parameters at hand, the host stays a step ahead of the GPUs.
static sc_status conclude(sc_crew *crew) {
    gpu_crew *c = (gpu_crew *)crew;
    SC_TRY(sc_results_open(&c->results, c->resident != NULL));
    if (!crew->work->config.training)
        return SC_OK;
    if (c->resident)
        return sc_client_push(crew->work->client, NULL, NULL);
    return sc_relay_push(&c->relay, pulled(c)->rows > 0 ? c->stations[0].grads : NULL);
}

static sc_status settle(sc_crew *crew) {
    gpu_crew *c = (gpu_crew *)crew;
    SC_TRY(sc_results_open(&c->results, 0));
    for (int stage = 0; stage < SC_STAGES; stage++)
        SC_TRY(sc_intake_await(&c->intakes[stage]));
    return SC_OK;
}

// The intakes go first: that waits for every GPU, which may still write to pinned memory.
static void destroy(sc_crew *crew) {
    gpu_crew *c = (gpu_crew *)crew;
    for (int stage = 0; stage < SC_STAGES; stage++)
        sc_intake_free(&c->intakes[stage]);
    sc_relay_free(&c->relay);
    sc_results_free(&c->results);
    sc_lockstep_free(&c->lockstep);
    sc_program_free(&c->plan);
    sc_arena_free(&c->arena);
}

static sc_status make_plan(gpu_crew *c) {
    const sc_work *work = c->crew.work;
    const sc_program *program = work->config.program;
    SC_DEFER(sc_program_free) sc_program replicated = {0};
    if (work->config.gpus->count > 1) {
        SC_TRY(sc_replicate(program, BUCKET_BYTES, &replicated));
        program = &replicated;
    }
    sc_var_id on_host[SC_MAX_TABLES];
    for (size_t t = 0; t < work->schema.tables; t++)
        on_host[t] = work->feeds.tables[t].lengths;
    sc_args fetches = {2, (sc_var_id[]){work->score, work->loss}};
    SC_TRY(
        sc_transform(program, SC_CUDA, (sc_args){work->schema.tables, on_host}, fetches, &c->plan));
    return sc_lockstep_init(&c->plan, 0, fetches, work->config.gpus, &c->lockstep);
}

sc_status sc_gpu_crew_create(const sc_work *work, sc_crew **crew) {
    static const sc_crew_ops ops = {.note_lane = note_lane,
                                    .prepare = prepare,
                                    .dispatch = dispatch,
                                    .pull = pull,
                                    .compute = compute,
                                    .conclude = conclude,
                                    .settle = settle,
                                    .destroy = destroy};
    size_t gpus = work->config.gpus->count;
    gpu_crew *c = NULL;
    SC_TRY(SC_NEW(c, 1));
    c->crew = (sc_crew){&ops, work};
    *crew = &c->crew;
    SC_TRY(make_plan(c));
    SC_TRY(SC_ARENA_NEW(&c->arena, c->stations, gpus));
    for (size_t g = 0; g < gpus; g++) {
        station *s = &c->stations[g];
        *s = (station){c, g};
        SC_TRY(SC_ARENA_NEW(&c->arena, s->starts, sc_lanes_of_gpu(work, g).count + 1));
        SC_TRY(SC_ARENA_NEW(&c->arena, s->random, sc_lanes_of_gpu(work, g).count));
        SC_TRY(SC_ARENA_NEW(&c->arena, s->grads, work->config.program->vars.count));
        SC_TRY(SC_ARENA_NEW(&c->arena, s->segments, work->config.placement->tables.count));
    }
    for (int stage = 0; stage < SC_STAGES; stage++)
        SC_TRY(sc_intake_init(work, &c->intakes[stage]));
    return sc_results_init(work, &c->results);
}
