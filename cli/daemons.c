// `scull pserver` and `scull trainer`: one process of a job that has several.
#include "api/tables/table_daemon.h"
#include "cli/job_options.h"
#include "cli/paddle.h"
#include "cli/signals.h"
#include "common/base/log.h"
#include "deploy/launched.h"

// Port 0 leaves the choice to the system, and takes a launcher or etcd to tell the others.
static sc_status check_address(const sc_invocation *call, const char *option, const char *address,
                               bool any_port, int *port) {
    sc_text host;
    if (!sc_parse_endpoint(address, &host, port) || *port < !any_port)
        return sc_misuse(call, "--%s: found '%s'; expected HOST:PORT, as in 127.0.0.1:7164", option,
                         address);
    return SC_OK;
}

static sc_status choose_advertised(sc_invocation *call, sc_daemon_options *daemon) {
    sc_text host;
    int port = 0;
    const char *given = daemon->advertise;
    if (!given)
        daemon->advertise = daemon->listen;
    else if (!sc_parse_endpoint(given, &host, &port))
        SC_TRY(sc_arena_print(&call->arena, &daemon->advertise, "%s:0", given));
    if (!sc_parse_endpoint(daemon->advertise, &host, &port) || host.length > SC_LONGEST_HOST)
        return sc_misuse(call, "--advertise: found '%s'; expected HOST or HOST:PORT",
                         given ? given : daemon->listen);
    if (sc_text_equal(host, sc_text_of("0.0.0.0")) || sc_text_equal(host, sc_text_of("[::]")))
        return sc_misuse(
            call, "other daemons cannot call %.*s; give --advertise this machine's name or address",
            (int)host.length, host.at);
    return SC_OK;
}

static sc_status check_discovery(sc_invocation *call, sc_daemon_options *daemon) {
    int64_t count = 0;
    if (daemon->pservers.count != 1 ||
        !sc_parse_integer(sc_text_of(daemon->pservers.at[0]), &count) || count < 1 ||
        count > SC_MAX_DAEMONS)
        return sc_misuse(call,
                         "--pservers: found '%s'; with --etcd, expected their number, from 1 to %d",
                         daemon->pservers.at[0], SC_MAX_DAEMONS);
    daemon->pservers = (sc_names){(size_t)count};
    int port = 0;
    for (size_t i = 0; i < daemon->etcd.count; i++)
        SC_TRY(check_address(call, "etcd", daemon->etcd.at[i], false, &port));
    if (daemon->name && (strlen(daemon->name) > SC_LONGEST_NAME || strchr(daemon->name, '/')))
        return sc_misuse(call, "--run-name: found %s; expected at most %d bytes, and no slash",
                         sc_quote(sc_text_of(daemon->name)).text, SC_LONGEST_NAME);
    if (daemon->self.role != SCULL__ROLE__PSERVER)
        return SC_OK;
    daemon->listen = daemon->listen ? daemon->listen : "127.0.0.1:0";
    SC_TRY(check_address(call, "listen", daemon->listen, true, &port));
    return choose_advertised(call, daemon);
}

static sc_status check_place(sc_invocation *call, bool launched, sc_daemon_options *daemon) {
    bool serves = daemon->self.role == SCULL__ROLE__PSERVER;
    if (daemon->name || daemon->advertise)
        return sc_misuse(call, "--%s needs --etcd", daemon->name ? "run-name" : "advertise");
    int own_port = 0;
    for (size_t rank = 0; rank < daemon->pservers.count; rank++) {
        int port = 0;
        SC_TRY(check_address(call, "pservers", daemon->pservers.at[rank], launched, &port));
        own_port = rank == daemon->self.rank ? port : own_port;
    }
    if (!serves || daemon->self.rank >= daemon->pservers.count)
        return SC_OK;
    if (daemon->listen)
        return check_address(call, "listen", daemon->listen, launched, &own_port);
    const char *own = daemon->pservers.at[daemon->self.rank];
    // `localhost` is two addresses, and gRPC would make do with one if another job had the other.
    if (sc_is_loopback(own) && !strstr(own, "localhost")) {
        daemon->listen = own;
        return SC_OK;
    }
    return sc_arena_print(&call->arena, &daemon->listen, "127.0.0.1:%d", own_port);
}

static sc_status run_daemon(sc_invocation *call, Scull__Role role) {
    sc_launching launched = sc_attach_to_launcher();
    bool serves = role == SCULL__ROLE__PSERVER;
    const char *name = NULL, *advertise = NULL;
    SC_DEFER(sc_free) sc_words etcd = {0};
    SC_DEFER(sc_free) sc_place_in_job place = {.rank = -1};
    const sc_option own[] = {
        {"rank", "N", "this daemon's number among those of its role, from 0",
         .integer = &place.rank, 0, SC_MAX_DAEMONS - 1},
        {"pservers", "HOST:PORT,...", "every pserver, by rank; with --etcd, their number",
         .list = &place.pservers},
        {"trainers", "N", "how many trainers the job starts with", .integer = &place.trainers, 1,
         SC_MAX_DAEMONS},
        {"etcd", "HOST:PORT,...", "find the pservers through this etcd", .list = &etcd},
        {"run-name", "NAME", "the run's name in etcd (default: a hash of the job and --out)",
         .text = &name},
        {serves ? "listen" : NULL, "HOST:PORT",
         "what to bind (default: loopback, at its port in --pservers)", .text = &place.listen},
        {"advertise", "HOST[:PORT]", "what to tell etcd (default: as for --listen)",
         .text = &advertise},
        {0},
    };
    SC_DEFER(sc_job_options_free) sc_job_options options = {0};
    SC_TRY(sc_job_options_parse(call, own, &options));
    SC_TRY(sc_job_options_check_daemons(call, &options));
    SC_TRY(sc_paddle_place(call, &place));
    if (place.rank < 0 || place.pservers.count == 0 || place.trainers == 0)
        return sc_misuse(call, "a daemon needs --rank, --pservers and --trainers");
    sc_daemon_options daemon = {
        .self = {role, (uint32_t)place.rank},
        .pservers = sc_names_of(place.pservers),
        .trainers = (uint32_t)place.trainers,
        .listen = place.listen,
        .streams = {(size_t)options.message_limit, (double)options.silence},
        .timeout = (double)options.timeout,
        .listening = launched && serves ? sc_announce_port : NULL,
        .etcd = {etcd.at, etcd.count},
        .name = name,
        .advertise = advertise,
    };
    sc_log_style_in_use()->source = sc_address_text(daemon.self);
    SC_TRY(etcd.count > 0 ? check_discovery(call, &daemon) : check_place(call, launched, &daemon));
    if (serves && daemon.self.rank >= daemon.pservers.count)
        return sc_misuse(call, "--rank: found %u; the job's pservers have ranks 0 to %zu",
                         daemon.self.rank, daemon.pservers.count - 1);
    SC_TRY(sc_security_equip(call, &options.security, &daemon));

    bool passed_on = false;
    sc_train_options training = sc_train_options_of(call, &options);
    sc_status error = sc_train_as_daemon(&training, &daemon, &passed_on);
    if (error && passed_on && launched == SC_WITH_SHARED_LOG) { // once is enough
        call->exit_status = (int)error->code;
        sc_status_free(&error);
    }
    return error;
}

static sc_status serve_tables(sc_invocation *call) {
    int64_t rank = 0, every_seconds = 300, threads = sc_available_cores();
    bool tables_only = false, no_save = false;
    const char *out = NULL;
    SC_DEFER(sc_free) sc_words pservers = {0};
    sc_security_options security = {0};
    sc_daemon_options daemon = {.streams = {64 << 20, SC_DEFAULT_SILENCE}};
    const sc_option options[] = {
        {"tables-only", NULL, "serve tables, and no job", .flag = &tables_only},
        {"pservers", "HOST:PORT,...", "every pserver, by rank", .list = &pservers},
        {"rank", "N", "this one's place among them (default: 0)", .integer = &rank, 0,
         SC_MAX_DAEMONS - 1},
        {"listen", "HOST:PORT", "what to bind (default: loopback, at its port in --pservers)",
         .text = &daemon.listen},
        {"out", "DIR", "where it saves its rows, and finds them again", .text = &out},
        {"no-save", NULL, "save nothing", .flag = &no_save},
        {"save-every", "SECONDS", "besides at a stop; 0 for never (default: 300)",
         .integer = &every_seconds, 0, INT32_MAX},
        SC_THREADS_OPTION(&threads),
        SC_SECURITY_OPTIONS(&security),
        {0},
    };
    SC_TRY(sc_parse_options(call, options));
    if (!out == !no_save)
        return sc_misuse(call, "give either --out, a directory for the rows, or --no-save");
    if ((size_t)rank >= pservers.count)
        return sc_misuse(call, "--pservers must list every pserver, rank %d included", (int)rank);
    daemon.self = SC_PSERVER((uint32_t)rank);
    daemon.pservers = sc_names_of(pservers);
    sc_log_style_in_use()->source = sc_address_text(daemon.self);
    SC_TRY(check_place(call, false, &daemon));
    SC_TRY(sc_security_check(call, &security));
    daemon.self.rank = 0; // like a job's pserver 0, it calls no other
    SC_TRY(sc_security_equip(call, &security, &daemon));
    return sc_serve_tables(&(sc_table_daemon_options){
        (uint32_t)rank, (uint32_t)pservers.count, daemon.listen, daemon.streams, out,
        (double)every_seconds, (int)threads, sc_signals_request()});
}

static const sc_command serving_tables = {
    .name = "pserver --tables-only",
    .operands = "",
    .summary = "Hold a share of the tables that callers open, as a daemon",
    .details = "It serves scull.torch.Embedding until a signal stops it, and then saves.\n",
    .examples = "  scull pserver --tables-only --pservers 127.0.0.1:7164 --out tables\n",
};

static sc_status run_pserver(sc_invocation *call) {
    if (sc_names_find(call->arguments, "--tables-only") < 0)
        return run_daemon(call, SCULL__ROLE__PSERVER);
    call->command = &serving_tables;
    return serve_tables(call);
}

static sc_status run_trainer(sc_invocation *call) {
    return run_daemon(call, SCULL__ROLE__TRAINER);
}

#define DAEMON_DETAILS                                                                 \
    "Give every daemon the same job and options, but for --rank, and start them in\n"  \
    "any order. All end by themselves. Pserver 0 shows the progress and the result.\n" \
    "Start one that died again, with the same command. Trainers may come and go.\n"    \
    "All need the same token: $SCULL_TOKEN, --token-file, or else the one in\n"        \
    "~/.config/scull/token. Beyond loopback they need TLS, or --insecure.\n"

#define DAEMON_EXAMPLES                                                            \
    "  scull pserver job.yaml --pservers 127.0.0.1:7164 --trainers 2 --rank 0 &\n" \
    "  scull trainer job.yaml --pservers 127.0.0.1:7164 --trainers 2 --rank 0 &\n" \
    "  scull trainer job.yaml --pservers 127.0.0.1:7164 --trainers 2 --rank 1\n"

const sc_command sc_pserver_command = {
    .name = "pserver",
    .operands = "JOB.yaml",
    .fewest = 1,
    .most = 1,
    .summary = "Hold a share of a job's parameters, as a daemon",
    .details = DAEMON_DETAILS "For PyTorch, see 'scull pserver --tables-only --help'.\n",
    .examples = DAEMON_EXAMPLES,
    .run = run_pserver,
};

const sc_command sc_trainer_command = {
    .name = "trainer",
    .operands = "JOB.yaml",
    .fewest = 1,
    .most = 1,
    .summary = "Compute a share of a job's gradients, as a daemon",
    .details = DAEMON_DETAILS,
    .examples = DAEMON_EXAMPLES,
    .run = run_trainer,
};
