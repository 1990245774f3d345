// Jansson's builders pass a NULL on, so only the whole is checked.
#include "deploy/submit/manifests.h"

#include <openssl/evp.h>

#include "common/rpc/endpoint.h"

enum { PORT = 7164, METRICS_PORT = 9164, USER = 65532, PROBE_SECONDS = 10 };

// A pod's log mixes both streams, so the result goes where the pod's status will show it.
#define RESULT_PATH "/dev/termination-log"

typedef struct {
    const sc_submission *s;
    const sc_submit_request *request;
    const char *role;
    int count;
} post;

static int port_of(const sc_submission *s) {
    return s->port ? s->port : PORT;
}

static int metrics_port_of(const sc_submission *s) {
    int port = 0;
    return s->metrics && sc_parse_endpoint(s->metrics, &(sc_text){0}, &port) && port ? port
                                                                                     : METRICS_PORT;
}

static json_t *labels_of(const sc_submission *s, const char *role) {
    return json_pack("{s:s, s:s, s:s*}", "app.kubernetes.io/name", "scull", SC_ID_LABEL, s->id,
                     SC_ROLE_LABEL, role);
}

static json_t *object(const sc_submission *s, const char *version, const char *kind,
                      const char *role, const char *key, json_t *body) {
    return json_pack("{s:s, s:s, s:{s:s++, s:o}, s:o}", "apiVersion", version, "kind", kind,
                     "metadata", "name", s->id, role ? "-" : "", role ? role : "", "labels",
                     labels_of(s, role), key, body);
}

static json_t *base64_of(const sc_enclosure *one) {
    SC_DEFER(sc_free) unsigned char *text = sc_allocate((one->size + 2) / 3 * 4 + 1, 1);
    if (text)
        EVP_EncodeBlock(text, (const unsigned char *)one->text, (int)one->size);
    return json_string((const char *)text);
}

static json_t *enclosed(const sc_submit_request *request, bool secret, bool binary) {
    json_auto_t *files = json_object();
    for (size_t i = 0; i < request->enclosures.count; i++) {
        const sc_enclosure *one = &request->enclosures.at[i];
        if (one->secret == secret && (one->size > 0) == binary &&
            json_object_set_new(files, one->name, binary ? base64_of(one) : json_string(one->text)))
            return NULL;
    }
    return json_incref(files);
}

static json_t *config_map(const sc_submission *s, const sc_submit_request *request) {
    json_auto_t *map = object(s, "v1", "ConfigMap", NULL, "data", enclosed(request, false, false));
    json_auto_t *binary = enclosed(request, false, true);
    if (!binary || (json_object_size(binary) > 0 && json_object_set(map, "binaryData", binary)))
        return NULL;
    return json_incref(map);
}

// ---- A pod's command

// Kubernetes puts a variable's value for $(NAME), and $ for $$.
static sc_status add_verbatim(const char *word, sc_arena *arena, sc_words *words) {
    SC_TRY(sc_double_each('$', word, arena, &word));
    return SC_APPEND(*words, word);
}

static sc_status add_place(const post *p, sc_arena *arena, sc_words *words) {
    const sc_submission *s = p->s;
    if (s->workers > 0) {
        SC_TRY(SC_APPEND(*words, "predict"));
        SC_ADD_WORD(arena, words, "--share=$(RANK)/%d", s->workers);
        return SC_OK;
    }
    const char *pservers = "";
    for (int rank = 0; rank < s->pservers; rank++)
        SC_TRY(sc_arena_print(arena, &pservers, "%s%s%s-pserver-%d.%s:%d", pservers,
                              rank ? "," : "", s->id, rank, s->id, port_of(s)));
    SC_TRY(sc_words_extend(words, SC_WORDS(p->role, "--rank=$(RANK)")));
    SC_ADD_WORD(arena, words, "--pservers=%s", pservers);
    SC_ADD_WORD(arena, words, "--trainers=%d", s->trainers);
    if (strcmp(p->role, "pserver") == 0)
        SC_ADD_WORD(arena, words, "--listen=0.0.0.0:%d", port_of(s));
    SC_ADD_WORD(arena, words, "--metrics-listen=0.0.0.0:%d", metrics_port_of(s));
    return SC_OK;
}

static sc_status compose(const post *p, sc_arena *arena, sc_words *words) {
    SC_TRY(add_verbatim(p->request->program, arena, words));
    SC_TRY(add_place(p, arena, words));
    for (size_t i = 0; i < p->s->arguments.count; i++)
        SC_TRY(add_verbatim(p->s->arguments.at[i], arena, words));
    return SC_OK;
}

// ---- Pods and Jobs

static json_t *resources_of(const post *p) {
    const sc_submit_request *request = p->request;
    bool gpus = request->gpus > 0 && strcmp(p->role, "trainer") == 0;
    return json_pack("{s:{s:o, s:s*}, s:{s:s*, s:o*}}", "requests", "cpu",
                     json_sprintf("%d", request->threads), "memory", request->memory, "limits",
                     "memory", request->memory, "nvidia.com/gpu",
                     gpus ? json_sprintf("%d", request->gpus) : NULL);
}

// Workers serve nothing, and so have neither ports nor probes.
static json_t *probe_of(const post *p, int failures) {
    return p->s->workers > 0
               ? NULL
               : json_pack("{s:{s:s, s:s}, s:i, s:i, s:i}", "httpGet", "path", "/healthz", "port",
                           "metrics", "periodSeconds", PROBE_SECONDS, "timeoutSeconds",
                           PROBE_SECONDS / 2, "failureThreshold", failures);
}

static json_t *container_of(const post *p, sc_names arguments) {
    const sc_submission *s = p->s;
    json_t *ports = s->workers > 0 ? NULL
                                   : json_pack("[{s:s, s:i}]", "name", "metrics", "containerPort",
                                               metrics_port_of(s));
    json_t *rank = json_pack("{s:s, s:{s:{s:s}}}", "name", "RANK", "valueFrom", "fieldRef",
                             "fieldPath", "metadata.annotations['" SC_INDEX_ANNOTATION "']");
    json_t *mounts =
        json_pack("[{s:s, s:s}, {s:s, s:s, s:b}]", "name", "work", "mountPath", s->workplace,
                  "name", "job", "mountPath", SC_POD_FILES, "readOnly", true);
    json_t *security = json_pack("{s:b, s:{s:[s]}}", "allowPrivilegeEscalation", false,
                                 "capabilities", "drop", "ALL");
    return json_pack(
        "{s:s, s:s, s:[s,s,s,s], s:o, s:s, s:[o], s:o, s:o, s:o*, s:o*, s:o*, s:s, s:o}", "name",
        SC_CONTAINER, "image", p->request->image, "command", "sh", "-c",
        "exec \"$@\" >" RESULT_PATH, "sh", "args", sc_json_of_words(arguments), "workingDir",
        s->workplace, "env", rank, "resources", resources_of(p), "volumeMounts", mounts, "ports",
        ports, "readinessProbe", probe_of(p, 1), "livenessProbe", probe_of(p, 3),
        "terminationMessagePolicy", "FallbackToLogsOnError", "securityContext", security);
}

static json_t *pod_of(const post *p, sc_names arguments) {
    const sc_submission *s = p->s;
    json_t *security =
        json_pack("{s:b, s:i, s:i, s:i, s:s, s:{s:s}}", "runAsNonRoot", true, "runAsUser", USER,
                  "runAsGroup", USER, "fsGroup", USER, "fsGroupChangePolicy", "OnRootMismatch",
                  "seccompProfile", "type", "RuntimeDefault");
    json_t *work = json_pack("{s:s, s:{s:s}}", "name", "work", "persistentVolumeClaim", "claimName",
                             p->request->claim);
    json_t *files = json_pack("{s:s, s:{s:i, s:[{s:{s:s}}, {s:{s:s}}]}}", "name", "job",
                              "projected", "defaultMode", 0440, "sources", "configMap", "name",
                              s->id, "secret", "name", s->id);
    return json_pack("{s:{s:o}, s:{s:s, s:s, s:i, s:b, s:b, s:o, s:[o], s:[o, o]}}", "metadata",
                     "labels", labels_of(s, p->role), "spec", "restartPolicy", "Never", "subdomain",
                     s->id, "terminationGracePeriodSeconds", s->timeout,
                     "automountServiceAccountToken", false, "enableServiceLinks", false,
                     "securityContext", security, "containers", container_of(p, arguments),
                     "volumes", work, files);
}

// A wrong job is not tried again, and an eviction does not count as a failure.
static json_t *failure_policy(void) {
    return json_pack("{s:[{s:s, s:{s:s, s:[i]}}, {s:s, s:[{s:s, s:s}]}]}", "rules", "action",
                     "FailJob", "onExitCodes", "operator", "In", "values", SC_INVALID, "action",
                     "Ignore", "onPodConditions", "type", "DisruptionTarget", "status", "True");
}

static sc_status add_job(post p, json_t *items) {
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    SC_DEFER(sc_free) sc_words arguments = {0};
    if (p.count == 0)
        return SC_OK;
    SC_TRY(compose(&p, &arena, &arguments));
    json_t *spec =
        json_pack("{s:s, s:i, s:i, s:i, s:o, s:o}", "completionMode", "Indexed", "completions",
                  p.count, "parallelism", p.count, "backoffLimit",
                  (int)SC_MIN((int64_t)p.s->restarts * p.count, INT32_MAX), "podFailurePolicy",
                  failure_policy(), "template", pod_of(&p, sc_names_of(arguments)));
    if (json_array_append_new(items, object(p.s, "batch/v1", "Job", p.role, "spec", spec)) != 0)
        return sc_fail(SC_INVALID, "the job, its paths and its options must be UTF-8");
    return SC_OK;
}

sc_status sc_print_manifests(const sc_submission *s, const sc_submit_request *request, FILE *out) {
    json_t *service = json_pack("{s:s, s:b, s:o}", "clusterIP", "None", "publishNotReadyAddresses",
                                true, "selector", labels_of(s, NULL));
    json_auto_t *list =
        json_pack("{s:s, s:s, s:[o, o, o]}", "apiVersion", "v1", "kind", "List", "items",
                  object(s, "v1", "Secret", NULL, "stringData", enclosed(request, true, false)),
                  config_map(s, request), object(s, "v1", "Service", NULL, "spec", service));
    json_t *items = sc_json_at(list, "items");
    SC_TRY(add_job((post){s, request, "pserver", s->pservers}, items));
    SC_TRY(add_job((post){s, request, "trainer", s->trainers}, items));
    SC_TRY(add_job((post){s, request, "worker", s->workers}, items));
    return json_dumpf(list, out, JSON_INDENT(2)) == 0 && fputc('\n', out) != EOF
               ? SC_OK
               : sc_fail_errno("cannot print the manifests");
}
