/* A key and a value as bytes: the form of a spool's entries and of the ledger's pages.
 * Each length comes first, seven bits to a byte. */
#pragma once

#include "base/buffer.h"

#define RECORD_MAX_HEADER_BYTES 20

typedef struct {
    Text key;
    Text value;
} Record;

/* Shorter keys first, so that integers sort by value and most tables arrive in order. */
static inline int key_compare(Text a, Text b)
{
    if (a.length != b.length)
        return a.length < b.length ? -1 : 1;
    return a.length == 0 ? 0 : memcmp(a.data, b.data, a.length);
}

static inline char *record_write_length(char *out, size_t length)
{
    for (; length >= 0x80; length >>= 7)
        *out++ = (char)(length | 0x80);
    *out++ = (char)length;
    return out;
}

static inline void record_write(Record record, Buffer *out)
{
    char *header = buffer_reserve(out, RECORD_MAX_HEADER_BYTES);
    header = record_write_length(header, record.key.length);
    out->length = (size_t)(record_write_length(header, record.value.length) - out->data);
    buffer_add_text(out, record.key);
    buffer_add_text(out, record.value);
}

static inline bool record_read_length(Text bytes, size_t *at, size_t *length)
{
    *length = 0;
    for (unsigned shift = 0; *at < bytes.length && shift < 56; shift += 7) {
        unsigned char byte = (unsigned char)bytes.data[(*at)++];
        *length |= (size_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* Takes the first record off `bytes`. False if they do not hold a whole one. */
static inline bool record_take(Text *bytes, Record *record)
{
    size_t at = 0, key_length, value_length;
    if (!record_read_length(*bytes, &at, &key_length) ||
        !record_read_length(*bytes, &at, &value_length) ||
        key_length + value_length > bytes->length - at)
        return false;
    *record =
        (Record){{bytes->data + at, key_length}, {bytes->data + at + key_length, value_length}};
    at += key_length + value_length;
    *bytes = (Text){bytes->data + at, bytes->length - at};
    return true;
}
