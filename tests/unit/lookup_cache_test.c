#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/limits.h"
#include "sources/sql/lookup_cache.h"

#define MAX_CHILDREN 100

/* Offers far more than fits, and gives how many bytes of text were kept. */
static size_t fill(const Entity *entity)
{
    static const char filler[KIB] = "";
    g_autoptr(Arena) arena = arena_new();
    Row *row = row_new(arena, 1);
    row_add(row, arena, name_new(arena, text_of("text")),
            value_new(arena, VALUE_BYTES, (Text){filler, sizeof filler}));
    LookupCache *cache = lookup_cache_new(entity);
    size_t kept_bytes = 0;
    for (unsigned n = 0; n < 4000; n++) {
        g_autofree char *key = g_strdup_printf("%u", n);
        RowList found;
        lookup_cache_put(cache, key, &(RowList){&row, 1, 1});
        kept_bytes += lookup_cache_get(cache, key, arena, &found) ? sizeof filler : 0;
    }
    lookup_cache_free(cache);
    return kept_bytes;
}

static void test_many_entities_share_one_budget(void **state G_GNUC_UNUSED)
{
    const Entity *children[MAX_CHILDREN];
    Entity root = {.children = children, .child_count = 1};
    Entity child = {.parent = &root};
    for (size_t i = 0; i < MAX_CHILDREN; i++)
        children[i] = &child;

    assert_in_range(fill(&child), MIB, 2 * MIB);
    root.child_count = MAX_CHILDREN;
    assert_in_range(fill(&child) * MAX_CHILDREN, 6 * MIB, 12 * MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_many_entities_share_one_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
