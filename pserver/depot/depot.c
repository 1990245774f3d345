#include "pserver/depot/depot.h"

#include <errno.h>
#include <unistd.h>

#include "pserver/snapshot.h"

enum { MOST_TABLES = 4096 };

#define FILE_PREFIX "tables-"

static void destroy_table(sc_lone_table **table) {
    if (*table)
        sc_lone_table_close(*table);
    sc_free(table);
}

void sc_depot_free(sc_depot *depot) {
    for (size_t t = 0; t < depot->tables.count; t++)
        destroy_table(&depot->tables.at[t]);
    sc_free(&depot->tables);
}

static sc_lone_table *find_table(const sc_depot *depot, const char *name) {
    for (size_t t = 0; t < depot->tables.count; t++)
        if (strcmp(depot->tables.at[t]->spec.name, name) == 0)
            return depot->tables.at[t];
    return NULL;
}

static sc_status add_table(sc_depot *depot, const char *settings, sc_lone_table **added) {
    SC_DEFER(destroy_table) sc_lone_table *table = NULL;
    if (depot->tables.count == MOST_TABLES)
        return sc_fail(SC_INVALID, "a pserver may have at most %d tables", MOST_TABLES);
    SC_TRY(SC_NEW(table, 1));
    SC_TRY(sc_lone_table_open(settings, depot->engine, depot->rank, depot->pservers, table));
    if (find_table(depot, table->spec.name))
        return sc_fail(SC_INVALID, "two tables are called %s",
                       sc_quote(sc_text_of(table->spec.name)).text);
    SC_TRY(SC_APPEND(depot->tables, table));
    *added = table;
    table = NULL;
    return SC_OK;
}

sc_status sc_depot_serve(sc_depot *depot, const Scull__TableRequest *request, sc_arena *arena,
                         Scull__TableReply *reply) {
    Scull__TableRequest__Verb verb = request->verb;
    if (!request->rows)
        return sc_fail(SC_INVALID, "the request names no table");
    if (request->rank != depot->rank || request->pservers != depot->pservers)
        return sc_fail(SC_INVALID,
                       "it is pserver %u of %u, but was called as %u of %u; list them all, in the "
                       "order of their ranks",
                       depot->rank, depot->pservers, request->rank, request->pservers);
    sc_lone_table *table = find_table(depot, request->rows->table);
    depot->changed |= verb == SCULL__TABLE_REQUEST__VERB__PUSH ||
                      verb == SCULL__TABLE_REQUEST__VERB__WRITE ||
                      verb == SCULL__TABLE_REQUEST__VERB__CLEAR ||
                      (verb == SCULL__TABLE_REQUEST__VERB__OPEN && !table);
    if (!table && verb == SCULL__TABLE_REQUEST__VERB__OPEN)
        SC_TRY(add_table(depot, request->settings, &table));
    if (!table)
        return sc_fail(SC_INVALID,
                       "it has no table %s, so it has ended without saving since that "
                       "was opened",
                       sc_quote(sc_text_of(request->rows->table)).text);
    if (verb == SCULL__TABLE_REQUEST__VERB__SAVE)
        SC_TRY(sc_depot_save(depot));
    SC_TRY(sc_proto_new(arena, &scull__rows_reply__descriptor, &reply->rows));
    return sc_lone_table_serve(table, request, arena, reply);
}

// ---- Its file

static sc_status path_of(const sc_depot *depot, sc_path *path) {
    return sc_path_print(path, "%s/" FILE_PREFIX "%05u-of-%05u", depot->directory, depot->rank,
                         depot->pservers);
}

sc_status sc_depot_save(sc_depot *depot) {
    if (!depot->directory)
        return sc_fail(SC_INVALID, "only a pserver with --out saves its tables");
    if (!depot->changed)
        return SC_OK;
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    Scull__SavedTables contents = SCULL__SAVED_TABLES__INIT;
    SC_TRY(SC_PROTO_LIST(&arena, &contents, tables, saved_tables__table, depot->tables.count));
    for (size_t t = 0; t < depot->tables.count; t++) {
        contents.tables[t]->settings = (char *)depot->tables.at[t]->settings;
        contents.tables[t]->steps = depot->tables.at[t]->steps;
        contents.tables[t]->ids = sc_store_ids(&depot->tables.at[t]->desk.store);
    }
    sc_path path;
    SC_DEFER(sc_record_writer_free) sc_record_writer writer = {0};
    SC_TRY(path_of(depot, &path));
    SC_TRY(sc_records_create(path.text, &writer));
    SC_TRY(sc_records_write(&writer, &contents.base));
    for (size_t t = 0; t < depot->tables.count; t++)
        SC_TRY(sc_store_save(&depot->tables.at[t]->desk.store, true, &writer, &(Scull__Part){0}));
    SC_TRY(sc_records_commit(&writer));
    SC_TRY(sc_sync_directory(depot->directory));
    depot->changed = false;
    return SC_OK;
}

// Otherwise the pservers would start empty beside the rows that they should have.
static sc_status refuse_other_shapes(const sc_depot *depot) {
    SC_DEFER(sc_close_listing) DIR *listing = opendir(depot->directory);
    if (!listing)
        return sc_fail_errno("%s", depot->directory);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *of = strstr(entry->d_name, "-of-");
        int64_t pservers = 0;
        if (strncmp(entry->d_name, FILE_PREFIX, strlen(FILE_PREFIX)) == 0 && of &&
            sc_parse_integer(sc_text_of(of + strlen("-of-")), &pservers) &&
            pservers != depot->pservers)
            return sc_fail(SC_INVALID,
                           "%s holds %s, of another number of pservers; start as many as before, "
                           "or choose another --out",
                           depot->directory, entry->d_name);
    }
    return SC_OK;
}

static sc_status load_table(sc_depot *depot, const Scull__SavedTables__Table *saved,
                            sc_record_reader *reader) {
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    sc_lone_table *table = NULL;
    SC_TRY_IN(add_table(depot, saved->settings, &table), "%s", reader->path.text);
    table->steps = SC_MIN(saved->steps, INT64_MAX / 2);
    while (sc_store_ids(&table->desk.store) < saved->ids) {
        Scull__Section *section = NULL;
        sc_arena_reset(&arena);
        SC_TRY(sc_records_read(reader, &scull__section__descriptor, &arena, &section));
        SC_TRY_IN(sc_store_take(&table->desk.store, section), "%s", reader->path.text);
    }
    return SC_OK;
}

sc_status sc_depot_load(sc_depot *depot) {
    sc_path path;
    SC_TRY(refuse_other_shapes(depot));
    SC_TRY(path_of(depot, &path));
    if (access(path.text, F_OK) != 0)
        return errno == ENOENT ? SC_OK : sc_fail_errno("%s", path.text);
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    SC_DEFER(sc_record_reader_free) sc_record_reader reader = {0};
    Scull__SavedTables *contents = NULL;
    SC_TRY(sc_records_open(path.text, &reader));
    SC_TRY(sc_records_read(&reader, &scull__saved_tables__descriptor, &arena, &contents));
    for (size_t t = 0; t < contents->n_tables; t++)
        SC_TRY(load_table(depot, contents->tables[t], &reader));
    return reader.bytes_left ? sc_records_damaged(&reader, "there are bytes after its end") : SC_OK;
}
