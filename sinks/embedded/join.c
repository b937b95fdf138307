#include "sinks/embedded/join.h"

#include "sinks/embedded/catalog.h"
#include "sinks/embedded/dictionary.h"
#include "sinks/embedded/record.h"
#include "sinks/embedded/remote_keys.h"
#include "sinks/embedded/sieve.h"
#include "sinks/embedded/stored_set.h"

/* Reading a key from its record costs about as much as passing this many in the dictionary. */
enum { STEPS_WORTH_A_RECORD = 8 };

/* The `to` side: a sieve for each kind of key that the field has. */
typedef struct {
    const SchemaField *field;
    TermKinds kinds;
    Sieve *sieves[G_N_ELEMENTS((TermKinds){0}.kinds)];
    Buffer key;
    Arena *arena;
} Target;

static const SchemaField *find_key_field(const Corpus *corpus, const char *name, TermKinds *kinds,
                                         GError **error)
{
    const SchemaField *field = match_find_field(corpus, name, error);
    if (!field)
        return NULL;
    if (field->kind == FIELD_TEXT) {
        error_set(error, ERROR_REQUEST, "field %s is split into words, so it holds no keys to join",
                  name);
        return NULL;
    }
    *kinds = match_key_kinds_of(corpus, name, field);
    return field;
}

/* A whole-number field would refuse "2.0", which all the same equals one of its values. */
static void offer_text(void *data, Text text)
{
    static const SchemaField undeclared = {.kind = FIELD_ANY};
    Target *target = data;
    bool is_whole = target->field->kind == FIELD_INT || target->field->kind == FIELD_LONG;
    for (size_t i = 0; i < target->kinds.count; i++) {
        target->key.length = 0;
        TermKind kind = target->kinds.kinds[i];
        if (match_add_key(&target->key, kind, target->field, text, target->arena) ||
            (is_whole && match_add_key(&target->key, kind, &undeclared, text, target->arena)))
            sieve_add(target->sieves[i], buffer_text(&target->key));
    }
}

static void offer_value(Target *target, const Entry *entry)
{
    if (target->kinds.count == 1 && target->kinds.kinds[0] == term_kind_of(entry->kind)) {
        target->key.length = 0;
        term_add_key(&target->key, &entry->value);
        sieve_add(target->sieves[0], buffer_text(&target->key));
    } else {
        offer_text(target, value_text(&entry->value, target->arena));
        arena_reset(target->arena);
    }
}

static void offer_from_records(Target *target, Index *index, Text field, const DocSet *sources)
{
    for (int64_t document = 0; (document = docset_next(sources, document));) {
        Text record = index_scan_record(index, document);
        for (Entry entry = {0}; record_next(&record, &entry);)
            if (text_equal(entry.field, field))
                offer_value(target, &entry);
    }
}

static void offer_from_dictionary(Target *target, Index *index, Text field, const DocSet *sources)
{
    g_auto(Buffer) start = {0};
    term_begin(&start, target->kinds.kinds[0], field);
    Text prefix = buffer_text(&start);
    g_auto(Dictionary) dictionary = dictionary_open(index);
    for (dictionary_seek(&dictionary, prefix); dictionary_is_within(&dictionary, prefix);
         dictionary_step(&dictionary))
        if (docset_has(sources, dictionary_document(&dictionary)))
            sieve_add(target->sieves[0], (Text){dictionary.term.data + prefix.length,
                                                dictionary.term.length - prefix.length});
}

static bool offer_from_corpus(Target *target, const Corpus *corpus, const Join *join,
                              GError **error)
{
    TermKinds kinds;
    if (!find_key_field(corpus, join->from, &kinds, error))
        return false;
    g_autoptr(DocSet) sources = match_query(corpus, join->inner, corpus->documents, NULL, error);
    if (!sources)
        return false;
    bool has_same_keys =
        kinds.count == 1 && target->kinds.count == 1 && kinds.kinds[0] == target->kinds.kinds[0];
    if (has_same_keys &&
        docset_count(sources) * STEPS_WORTH_A_RECORD > docset_count(corpus->documents))
        offer_from_dictionary(target, corpus->index, text_of(join->from), sources);
    else
        offer_from_records(target, corpus->index, text_of(join->from), sources);
    return index_check(corpus->index, error);
}

static bool offer_from_core(Target *target, const Site *site, const Join *join, GError **error)
{
    const char *conf_dir = site->find_core(site->home, join->from_index, error);
    g_autoptr(Schema) schema = conf_dir ? schema_load(conf_dir, error) : NULL;
    g_autoptr(Index) index = schema ? catalog_read(site->state_dir, join->from_index, error) : NULL;
    if (!index)
        return false;
    g_autoptr(DocSet) documents = stored_set_read(index, DOCUMENTS_VISIBLE);
    return offer_from_corpus(target, &(Corpus){index, schema, documents, site}, join, error);
}

static bool offer_keys(Target *target, const Corpus *corpus, const Join *join, GError **error)
{
    if (!join->from_index)
        return offer_from_corpus(target, corpus, join, error);
    bool is_done = join->solr_url ? remote_keys_read(corpus->site, join, offer_text, target, error)
                                  : offer_from_core(target, corpus->site, join, error);
    return is_done || error_wrap(error, "join from %s", join->from_index);
}

bool join_match(const Corpus *corpus, const Join *join, DocSet *found, GError **error)
{
    if (!corpus->site)
        return error_set(error, ERROR_REQUEST, "the embedded index cannot delete by a join");
    g_autoptr(Arena) arena = arena_new();
    Target target = {.arena = arena};
    target.field = find_key_field(corpus, join->to, &target.kinds, error);
    if (!target.field)
        return false;
    for (size_t i = 0; i < target.kinds.count; i++)
        target.sieves[i] = sieve_new(corpus->index, join->to, target.kinds.kinds[i], found);
    bool is_done = offer_keys(&target, corpus, join, error);
    for (size_t i = 0; i < target.kinds.count; i++) {
        if (is_done)
            sieve_flush(target.sieves[i]);
        sieve_free(target.sieves[i]);
    }
    buffer_clear(&target.key);
    return is_done;
}
