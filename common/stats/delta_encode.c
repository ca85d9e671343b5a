/* Writes a delta as msgpack. */
#include "common/base/msgpack.h"
#include "common/stats/delta_layout.h"

size_t delta_record_size(delta_section_t section, const void *record)
{
    enum { NUMBER_SIZE = 12, HISTOGRAM_SIZE = 3 * NUMBER_SIZE };
    size_t size = 0;
    for (const delta_field_t *field = delta_layouts[section].fields; field->type != END; field++) {
        const void *value = (const char *)record + field->offset;
        size += NUMBER_SIZE;
        if (field->type == TEXT || field->type == BYTES)
            size += ((const view_t *)value)->length;
        else if (field->type == HISTOGRAM)
            size += HISTOGRAM_SIZE + ((const packed_histogram_t *)value)->buckets.length;
    }
    return size;
}

static void write_histogram(msgpack_packer *out, const packed_histogram_t *histogram)
{
    if (histogram->count == 0) {
        msgpack_pack_nil(out);
        return;
    }
    msgpack_pack_array(out, 4);
    msgpack_pack_uint64(out, histogram->sum);
    msgpack_pack_int64(out, histogram->min);
    msgpack_pack_int64(out, histogram->max);
    msgpack_pack_bin_with_body(out, histogram->buckets.data, histogram->buckets.length);
}

/* Numbers are brought into range, since one that is not would cost the whole delta. */
static void write_field(msgpack_packer *out, field_type_t type, const void *value)
{
    const view_t *text = value;
    if (type == COUNT || type == STATUS)
        msgpack_pack_uint64(out, MIN(*(const uint64_t *)value, MAX_COUNT));
    else if (type == TIME)
        msgpack_pack_int64(out, CLAMP(*(const usec_t *)value, 0, (usec_t)MAX_COUNT));
    else if (type == AMOUNT)
        msgpack_pack_double(out, *(const double *)value);
    else if (type == TEXT)
        pack_view(out, *text);
    else if (type == BYTES)
        msgpack_pack_bin_with_body(out, text->data, text->length);
    else if (type == KIND)
        pack_text(out, failure_name(*(const failure_t *)value));
    else
        write_histogram(out, value);
}

static void write_section(msgpack_packer *out, const delta_t *self, delta_section_t section)
{
    const delta_field_t *fields = delta_layouts[section].fields;
    size_t field_count = 0;
    while (fields[field_count].type != END)
        field_count++;
    pack_text(out, delta_layouts[section].key);
    msgpack_pack_array(out, delta_count(self, section));
    for (size_t i = 0; i < delta_count(self, section); i++) {
        const char *record = delta_at(self, section, i);
        msgpack_pack_array(out, field_count);
        for (const delta_field_t *field = fields; field->type != END; field++)
            write_field(out, field->type, record + field->offset);
    }
}

GBytes *delta_encode(const delta_t *self)
{
    GString *buffer = g_string_new(NULL);
    msgpack_packer out = pack_into(buffer);
    size_t used = 0;
    for (delta_section_t section = 0; section < DELTA_SECTIONS; section++)
        used += delta_count(self, section) > 0;
    msgpack_pack_map(&out, used);
    for (delta_section_t section = 0; section < DELTA_SECTIONS; section++)
        if (delta_count(self, section) > 0)
            write_section(&out, self, section);
    return g_string_free_to_bytes(buffer);
}
