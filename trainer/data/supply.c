#include "trainer/data/supply.h"

#include "trainer/data/parsed/converted.h"
#include "trainer/data/parsed/preload.h"
#include "trainer/data/parsed/records.h"

struct sc_supply {
    sc_supply_config config;
    sc_parser *parser;
    sc_cache *cache; // or NULL
    sc_parsed_rows preloaded;
};

sc_status sc_supply_create(const sc_supply_config *config, const sc_worker *owner,
                           sc_supply **created) {
    SC_TRY(SC_NEW(*created, 1));
    sc_supply *supply = *created;
    supply->config = *config;
    SC_TRY(sc_parser_create(config->schema, config->kernels, owner->count, &supply->parser));
    bool converted = sc_is_converted(config->files);
    if (converted && config->schema->keep.count > 0)
        return sc_fail(SC_INVALID, "%s: %s has converted rows, which keep no column's text",
                       sc_keep_options(config->schema), config->files->files.at[0].path);
    if (converted || config->cache)
        SC_TRY(sc_cache_create(converted ? NULL : config->cache, config->schema, supply->parser,
                               &supply->cache));
    if (!config->preload)
        return SC_OK;
    return sc_preload(config->files, config->schema, supply->parser, supply->cache, owner,
                      &supply->preloaded);
}

void sc_supply_destroy(sc_supply **supply) {
    if (!*supply)
        return;
    sc_cache_destroy(&(*supply)->cache);
    sc_parser_destroy(&(*supply)->parser);
    sc_parsed_rows_free(&(*supply)->preloaded);
    sc_free(supply);
}

sc_status sc_supply_open(sc_supply *supply, sc_lanes lanes, bool shuffle, sc_reader **reader) {
    const sc_supply_config *config = &supply->config;
    sc_reader_config reading = {
        config->files, config->schema, lanes, shuffle, config->preload ? &supply->preloaded : NULL,
        supply->cache};
    return sc_reader_create(&reading, reader);
}

sc_status sc_supply_batch(const sc_supply *supply, const sc_lane_text *lane,
                          const sc_worker *worker, sc_batch *batch) {
    bool parsed = supply->config.preload || supply->cache;
    return parsed ? sc_unpack_lane(supply->config.schema, lane, batch)
                  : sc_parse_lane(supply->parser, lane, worker, batch);
}

sc_status sc_supply_kept(const sc_supply *supply, const sc_lane_text *lane, size_t row,
                         const sc_worker *worker, sc_text *kept) {
    return sc_parse_kept(supply->parser, lane, row, worker, kept);
}
