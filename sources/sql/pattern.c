#include "sources/sql/pattern.h"

#include "sources/sql/column.h"

#define MAX_EXACT_IN_DOUBLE INT64_C(999999999999999)

static bool text_holds(Text whole, Text part)
{
    return whole.length > 0 && part.data >= whole.data && part.data < text_end(whole);
}

static bool is_comparison(const Token *token)
{
    return TOKEN_IS_ANY(token, "=", "<", ">");
}

static bool ends_operand(const Token *token)
{
    return token->kind == TOKEN_SPACE ||
           (token->kind == TOKEN_WORD && !token_is(token, "collate")) ||
           TOKEN_IS_ANY(token, ")", ",", ":");
}

/* What stands between a token and the last comparison or IN. */
typedef enum { AFTER_OTHER, AFTER_COMPARISON, AFTER_IN, AFTER_NAME, IN_LIST, IN_CALL } Context;

static Context context_after(Context context, const Token *token)
{
    if (is_comparison(token) || token_is(token, "in"))
        return is_comparison(token) ? AFTER_COMPARISON : AFTER_IN;
    if (token_is(token, "("))
        return context == AFTER_IN ? IN_LIST : context == AFTER_NAME ? IN_CALL : AFTER_OTHER;
    bool may_call = context == AFTER_COMPARISON || context == IN_CALL;
    return may_call && token->kind == TOKEN_WORD ? AFTER_NAME : AFTER_OTHER;
}

/* There a parameter means what a literal does, which is not so in ORDER BY 1 or DATE '...'. The
 * size of a bare number could choose among functions of one name. */
static bool is_compared(Context context, bool is_quoted, const Token *previous, const Token *next)
{
    if (context == AFTER_COMPARISON || context == IN_LIST || (context == IN_CALL && is_quoted))
        return ends_operand(next);
    return is_comparison(next) && TOKEN_IS_ANY(previous, "where", "and", "or", "on", "(");
}

static const char *find_slots(Pattern *pattern, const GPtrArray *variables)
{
    Syntax syntax = pattern->shape.syntax;
    Text rest = pattern->shape.sql;
    Token previous = {.kind = TOKEN_SPACE};
    Context context = AFTER_OTHER;
    for (Token token; lexer_next_code(syntax, &rest, &token); previous = token) {
        context = context_after(context, &previous);
        if (!memchr(token.text.data, KEY_MARK, token.text.length))
            continue;
        bool is_quoted = token.kind == TOKEN_STRING;
        if (token.text.length != (is_quoted ? 3U : 1U) || pattern->slot_count == variables->len)
            return "a variable is only part of a string or a name";
        Text ahead = rest;
        Token next;
        if (!lexer_next_code(syntax, &ahead, &next))
            next = (Token){.kind = TOKEN_SPACE};
        if (!is_compared(context, is_quoted, &previous, &next))
            return "a variable stands elsewhere than in a comparison";
        pattern->slots[pattern->slot_count] =
            (Slot){variables->pdata[pattern->slot_count], token.text, .is_quoted = is_quoted};
        pattern->slot_count++;
    }
    return pattern->slot_count == variables->len ? NULL : "a variable is not in its code";
}

/* The slot that stands in this text, if there is just one. */
static Slot *only_slot_in(const Pattern *pattern, Text text)
{
    Slot *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < pattern->slot_count; i++)
        if (text_holds(text, pattern->slots[i].place)) {
            found = &pattern->slots[i];
            count++;
        }
    return count == 1 ? found : NULL;
}

static bool take_token(Syntax syntax, Text *rest, const char *spelling)
{
    Text ahead = *rest;
    Token token;
    if (!lexer_next_code(syntax, &ahead, &token) || !token_is(&token, spelling))
        return false;
    *rest = ahead;
    return true;
}

static bool take_place(Syntax syntax, Text *rest, const Slot *slot)
{
    Text ahead = *rest;
    Token token;
    if (!lexer_next_code(syntax, &ahead, &token) || token.text.data != slot->place.data)
        return false;
    *rest = ahead;
    return true;
}

/* unhex(...), which is how MySQL is given a binary key */
static bool take_hex_call(Syntax syntax, Text *rest)
{
    Token arguments;
    return (take_token(syntax, rest, "unhex") || take_token(syntax, rest, "uuid_to_bin")) &&
           shape_next_outer(syntax, rest, &arguments) &&
           !SHAPE_MENTIONS(syntax, arguments.text, "select", "=", "<", ">", "in");
}

/* What may follow the column: = place, = unhex(place), or IN (place) */
static bool take_key_side(Syntax syntax, Text *rest, Slot *slot)
{
    if (take_token(syntax, rest, "in"))
        return take_token(syntax, rest, "(") && take_place(syntax, rest, slot) &&
               take_token(syntax, rest, ")");
    return take_token(syntax, rest, "=") &&
           (take_place(syntax, rest, slot) || (slot->is_hex = take_hex_call(syntax, rest)));
}

static void match_term(Pattern *pattern, Text rest, Text from)
{
    Syntax syntax = pattern->shape.syntax;
    Slot *slot = only_slot_in(pattern, rest);
    if (!slot)
        return;
    Text column;
    bool matches =
        take_place(syntax, &rest, slot)
            ? take_token(syntax, &rest, "=") && shape_take_name(syntax, &rest, &column, NULL)
            : shape_take_name(syntax, &rest, &column, NULL) && take_key_side(syntax, &rest, slot);
    if (matches && rest.length == 0) {
        slot->column = column;
        slot->from = from;
    }
}

static bool has_alternatives(Syntax syntax, Text rest)
{
    for (Token token; shape_next_outer(syntax, &rest, &token);)
        if (TOKEN_IS_ANY(&token, "or", "xor", "select") ||
            (syntax.dialect == DIALECT_MYSQL && token_is(&token, "|")))
            return true;
    return false;
}

/* What stands in the parentheses that end a term, if any do. */
static Text last_group(Syntax syntax, Text term, bool *is_whole)
{
    Token last = {.kind = TOKEN_SPACE};
    for (Text rest = term; shape_next_outer(syntax, &rest, &last) && rest.length > 0;) {
    }
    *is_whole = last.text.data == term.data;
    bool is_group = last.text.length >= 2 && last.text.data[0] == '(';
    return is_group ? (Text){last.text.data + 1, last.text.length - 2} : (Text){0};
}

static void match_terms(Pattern *pattern, Text condition, Text from, int depth_left)
{
    Syntax syntax = pattern->shape.syntax;
    if (depth_left == 0 || has_alternatives(syntax, condition))
        return;
    for (Text term; shape_next_piece(syntax, &condition, "and", &term);) {
        bool is_whole = false;
        Text group = last_group(syntax, term, &is_whole);
        Shape subquery = shape_of(syntax, group);
        if (!subquery.obstacle)
            match_terms(pattern, subquery.where, subquery.from, depth_left - 1);
        else if (group.length > 0 && is_whole)
            match_terms(pattern, group, from, depth_left - 1);
        else
            match_term(pattern, term, from);
    }
}

/* Parents with one key share one answer, so it must not differ from one run to the next. */
static bool is_volatile(Syntax syntax, Text sql)
{
    Token previous = {.kind = TOKEN_SPACE};
    for (Token token; lexer_next_code(syntax, &sql, &token); previous = token) {
        if (token_is(&token, "(") &&
            TOKEN_IS_ANY(&previous, "rand", "random", "random_bytes", "randomblob", "uuid",
                         "uuid_short", "uuid_v4", "uuid_v7", "uuidv4", "uuidv7", "uuid_generate_v1",
                         "uuid_generate_v4", "gen_random_uuid", "sys_guid", "newid", "sleep",
                         "pg_sleep"))
            return true;
        if (TOKEN_IS_ANY(&token, "insert", "update", "delete", "into", "nextval", "dbms_random",
                         ";") ||
            (token_is(&previous, "next") && token_is(&token, "value")) ||
            (syntax.dialect == DIALECT_MYSQL && token_is(&token, "@")))
            return true;
    }
    return false;
}

const char *pattern_parse(Pattern *pattern, Syntax syntax, Text sql, const GPtrArray *variables,
                          Arena *arena)
{
    *pattern = (Pattern){shape_of(syntax, sql), arena_array(arena, Slot, variables->len), 0};
    if (!shape_is_query(syntax, sql))
        return "it calls a procedure, or is no SELECT";
    if (is_volatile(syntax, sql))
        return "it may change something, or give other rows each time";
    const char *obstacle = find_slots(pattern, variables);
    if (!obstacle && !pattern->shape.obstacle)
        match_terms(pattern, pattern->shape.where, pattern->shape.from, 8);
    return obstacle;
}

void pattern_write(const Pattern *pattern, Text part, const char *prefix, Buffer *out)
{
    const char *done = part.data;
    for (size_t i = 0; i < pattern->slot_count; i++) {
        Text place = pattern->slots[i].place;
        if (!text_holds(part, place))
            continue;
        buffer_add_text(out, text_between(done, place.data));
        buffer_add_format(out, " %s%zu ", prefix, i + 1);
        done = text_end(place);
    }
    buffer_add_text(out, text_between(done, text_end(part)));
}

bool pattern_has_key_in_subquery(const Pattern *pattern)
{
    for (size_t i = 0; i < pattern->slot_count; i++)
        if (pattern->slots[i].from.data != pattern->shape.from.data)
            return true;
    return false;
}

bool pattern_reads_one_table(const Pattern *pattern)
{
    g_autoptr(GArray) tables = shape_tables(&pattern->shape);
    return tables->len == 1 && g_array_index(tables, TableName, 0).name.length > 0 &&
           !pattern_has_key_in_subquery(pattern);
}

TableName pattern_only_table(const Pattern *pattern)
{
    g_autoptr(GArray) tables = shape_tables(&pattern->shape);
    return g_array_index(tables, TableName, 0);
}

static bool is_plain_integer(Text key, int64_t max)
{
    int64_t number = 0;
    return column_parse_integer(key, &number) && number >= -max && number <= max &&
           (key.data[key.data[0] == '-'] != '0' || key.length == 1);
}

static bool has_characters_up_to(Text key, gunichar highest)
{
    size_t count = 0;
    for (const char *at = key.data; at < text_end(key); at = g_utf8_next_char(at), count++) {
        gunichar c = g_utf8_get_char(at);
        /* Control characters have their own ways in JSON, in arrays and in MySQL's latin1. */
        if (c > highest || c < ' ' || (c >= 0x7F && c < 0xA0))
            return false;
    }
    return count <= KEY_MAX_CHARACTERS;
}

bool key_domain_has(KeyDomain domain, Text key)
{
    if (domain == KEYS_INTEGER || domain == KEYS_SHORT_INTEGER)
        return is_plain_integer(key, domain == KEYS_INTEGER ? INT64_MAX : MAX_EXACT_IN_DOUBLE);
    gunichar highest = domain == KEYS_ASCII    ? 0x7F
                       : domain == KEYS_LATIN1 ? 0xFF
                       : domain == KEYS_BMP    ? 0xFFFF
                                               : 0x10FFFF;
    return (domain != KEYS_NOT_EMPTY || key.length > 0) && text_is_utf8(key) &&
           has_characters_up_to(key, highest);
}
