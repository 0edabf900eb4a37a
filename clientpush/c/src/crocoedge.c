/* Every number is a uint64_t here: an integer in two's complement, or the bits of a float.
 * Readings wait in the caller's memory row by row, each cell a CBOR integer, text or null. */
#include "crocoedge.h"

typedef char float_has_32_bits[sizeof(float) == 4 ? 1 : -1];

#define BIT(n) ((uint64_t)1 << (n))
#define SIGN BIT(63)
#define INFINITE ((uint64_t)0x7ff << 52)

/* CBOR's major types, in place in the first byte, and some whole first bytes. */
enum { UINT = 0x00, NEGATIVE = 0x20, BYTES = 0x40, TEXT = 0x60, ARRAY = 0x80, MAP = 0xa0, TAG = 0xc0, SIMPLE = 0xe0 };
enum { IS_FALSE = 0xf4, IS_TRUE = 0xf5, IS_NULL = 0xf6, IS_HALF = 0xf9, IS_SINGLE = 0xfa, IS_DOUBLE = 0xfb };

/* Encodings. A delta encoding is one more than the encoding that it varies. */
enum { PLAIN = 0, INTEGERS = 1, DECIMALS = 3, SINGLES = 5, DOUBLES = 6, BOOLEANS = 7, DICTIONARY = 8 };

enum {
    MAX_ENTRIES = 16,
    /* A compact column is worth a few bytes, as the gateway checks it from its header alone. */
    COMPACT_WORTH = 8
};

/* Numbers */

static int is_negative(uint64_t n) { return n >= SIGN; }
static uint64_t magnitude(uint64_t n) { return is_negative(n) ? 0 - n : n; }
static int biased_exponent(uint64_t bits) { return (int)(bits >> 52) & 0x7ff; }

/* Not a comparison of all 64 bits under a mask, which avr-gcc 5.4 takes to be always true. */
static int is_finite(uint64_t bits) { return biased_exponent(bits) != 0x7ff; }

static uint8_t bit_length(uint64_t n) {
    uint8_t length = 0;
    for (; n != 0; n >>= 1) length++;
    return length;
}

/* Returns the double nearest to n * 2^exponent, or an infinity. */
static uint64_t make_double(int negative, uint64_t n, int exponent) {
    const uint64_t sign = negative ? SIGN : 0;
    int spare = bit_length(n) - 53;
    if (n == 0) return sign;
    if (exponent + spare < -1074) spare = -1074 - exponent;
    if (exponent + spare > 971) return sign | INFINITE;
    if (spare > 0) {
        const uint64_t dropped = n & (BIT(spare) - 1), half = BIT(spare - 1);
        n >>= spare;
        n += dropped > half || (dropped == half && (n & 1));
    } else {
        n <<= -spare;
    }
    /* The leading bit, and any carry from rounding, add to the exponent. */
    return sign | (((uint64_t)(exponent + spare + 1074) << 52) + n);
}

/* Returns the double that equals a half or a single. */
static uint64_t widen(uint32_t bits, int exponent_bits, int fraction_bits) {
    const int top = (1 << exponent_bits) - 1, negative = (int)(bits >> (exponent_bits + fraction_bits) & 1);
    const int exponent = (int)(bits >> fraction_bits) & top;
    const uint64_t fraction = bits & (BIT(fraction_bits) - 1);
    if (exponent == top) return (negative ? SIGN : 0) | INFINITE | fraction;
    if (exponent == 0) return make_double(negative, fraction, 1 - top / 2 - fraction_bits);
    return make_double(negative, fraction | BIT(fraction_bits), exponent - top / 2 - fraction_bits);
}

/* Returns the double nearest to n / 10^scale, by long division. */
static uint64_t divide(uint64_t n, uint8_t scale) {
    uint32_t divisor = 1, rest;
    uint64_t quotient;
    int exponent = 0;
    while (scale-- > 0) divisor *= 10;
    quotient = magnitude(n) / divisor;
    rest = (uint32_t)(magnitude(n) % divisor);
    for (; rest != 0 && quotient < BIT(55); exponent--) {
        quotient <<= 1;
        rest <<= 1;
        if (rest >= divisor) {
            rest -= divisor;
            quotient |= 1;
        }
    }
    return make_double(is_negative(n), quotient | (rest != 0), exponent);
}

static int is_float(const croco_field *f) { return f->kind == CROCO_FLOAT || f->kind == CROCO_DOUBLE; }
static int is_number(const croco_field *f) { return f->kind == CROCO_INT || f->kind == CROCO_DECIMAL || is_float(f); }

static uint64_t as_double(const croco_field *f, uint64_t n) {
    if (f->kind == CROCO_FLOAT) return widen((uint32_t)n, 8, 23);
    return f->kind == CROCO_DOUBLE ? n : divide(n, f->scale);
}

/* Returns an unsigned number that sorts as the double does. It is never 0, and both zeros share one. */
static uint64_t rank(uint64_t bits) { return is_negative(bits) ? 0 - bits : bits | SIGN; }

/* CBOR */

/* A writer counts every byte, and stores those that fit. */
typedef struct {
    uint8_t *to;
    size_t size;
    uint32_t length;
} writer;

static void put(writer *w, unsigned byte) {
    if (w->length < w->size) w->to[w->length] = (uint8_t)byte;
    w->length++;
}

static void put_bytes(writer *w, const void *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) put(w, ((const uint8_t *)bytes)[i]);
}

static void put_fixed(writer *w, unsigned first, uint64_t n, int bytes) {
    put(w, first);
    while (bytes-- > 0) put(w, (uint8_t)(n >> 8 * bytes));
}

static void put_head(writer *w, unsigned major, uint64_t n) {
    const unsigned size = n > 0xffffffff ? 3 : n > 0xffff ? 2 : n > 0xff;
    if (n < 24) put(w, major | (unsigned)n);
    else put_fixed(w, major | (24 + size), n, 1 << size);
}

static void put_int(writer *w, uint64_t n) {
    if (is_negative(n)) put_head(w, NEGATIVE, ~n);
    else put_head(w, UINT, n);
}

static void put_text(writer *w, const void *text, size_t length) {
    put_head(w, TEXT, length);
    put_bytes(w, text, length);
}

typedef struct {
    const uint8_t *at;
    size_t left;
} reader;

typedef struct {
    uint64_t n; /* The head's argument. */
    const uint8_t *text;
    uint8_t first, major;
} item;

/* Reads a head, and a string's bytes. It refuses indefinite lengths, and lengths that cannot fit. */
static int get(reader *r, item *it) {
    unsigned low, bytes;
    memset(it, 0, sizeof *it);
    if (r->left == 0) return 0;
    it->first = *r->at++;
    it->major = it->first & 0xe0;
    low = it->first & 0x1fu;
    bytes = low < 24 ? 0 : 1u << (low - 24);
    if (low > 27 || bytes > --r->left) return 0;
    it->n = low < 24 ? low : 0;
    for (r->left -= bytes; bytes > 0; bytes--) it->n = it->n << 8 | *r->at++;
    if (it->major >= BYTES && it->major <= MAP && it->n > r->left) return 0;
    it->text = r->at;
    if (it->major == BYTES || it->major == TEXT) {
        r->at += (size_t)it->n;
        r->left -= (size_t)it->n;
    }
    return 1;
}

static int expect(reader *r, item *it, uint8_t major) { return get(r, it) && it->major == major; }

/* Skips one whole item. It counts what is owed, so no depth costs any stack. */
static int skip(reader *r) {
    item it;
    for (uint64_t owed = 1; owed > 0; owed--) {
        if (owed > r->left || !get(r, &it)) return 0;
        owed += it.major == ARRAY ? it.n : it.major == MAP ? 2 * it.n : it.major == TAG;
    }
    return 1;
}

/* Gathering */

static croco_value value_of(croco_kind kind, uint64_t bits) {
    croco_value v;
    v.bits = bits;
    v.text = NULL;
    v.kind = kind;
    return v;
}

croco_value croco_null(void) { return value_of(CROCO_NULL, 0); }
croco_value croco_time(int64_t since_1970) { return value_of(CROCO_TIME, (uint64_t)since_1970); }
croco_value croco_int(int64_t n) { return value_of(CROCO_INT, (uint64_t)n); }
croco_value croco_decimal(int32_t scaled) { return value_of(CROCO_DECIMAL, (uint64_t)scaled); }
croco_value croco_bool(int truth) { return value_of(CROCO_BOOL, truth != 0); }

croco_value croco_float(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return value_of((bits >> 23 & 0xff) == 0xff ? CROCO_NULL : CROCO_FLOAT, bits);
}

croco_value croco_double(double x) {
    uint64_t bits = 0;
    if (sizeof x == sizeof bits) memcpy(&bits, &x, sizeof x);
    else bits = widen((uint32_t)croco_float((float)x).bits, 8, 23);
    return value_of(is_finite(bits) ? CROCO_DOUBLE : CROCO_NULL, bits);
}

croco_value croco_text(const char *utf8) {
    croco_value v = value_of(utf8 ? CROCO_TEXT : CROCO_NULL, 0);
    v.text = utf8;
    return v;
}

static int is_short_utf8(const char *text) {
    const uint8_t *at = (const uint8_t *)text;
    if (!text || strlen(text) > CROCO_MAX_TEXT) return 0;
    while (*at) {
        const uint8_t lead = *at++;
        /* The second byte's range rules out long forms, surrogates and what is past U+10FFFF. */
        uint8_t low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
        uint8_t high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
        if (lead < 0x80) continue;
        if (lead < 0xc2 || lead > 0xf4) return 0;
        for (int more = 1 + (lead >= 0xe0) + (lead >= 0xf0); more > 0; more--, at++) {
            if (*at < low || *at > high) return 0;
            low = 0x80;
            high = 0xbf;
        }
    }
    return 1;
}

croco_status croco_init(croco_encoder *e, uint64_t boot, const croco_field *fields, size_t field_count,
                        void *memory, size_t size) {
    if (field_count == 0 || field_count > CROCO_MAX_FIELDS) return CROCO_BAD_FIELD;
    for (size_t i = 0; i < field_count; i++) {
        const croco_field *f = &fields[i];
        if (!is_short_utf8(f->name)) return CROCO_BAD_TEXT;
        if (f->kind < CROCO_TIME || f->kind > CROCO_TEXT) return CROCO_BAD_FIELD;
        if (f->scale > (f->kind == CROCO_DECIMAL ? CROCO_MAX_SCALE : 0)) return CROCO_BAD_FIELD;
        for (size_t j = 0; j < i; j++)
            if (strcmp(f->name, fields[j].name) == 0) return CROCO_BAD_FIELD;
    }
    memset(e, 0, sizeof *e);
    e->boot = boot;
    e->fields = fields;
    e->field_count = (uint8_t)field_count;
    e->memory = (uint8_t *)memory;
    e->size = size;
    return CROCO_OK;
}

croco_status croco_add(croco_encoder *e, const croco_value *values, size_t count) {
    writer w = {NULL, 0, 0};
    if (count == 0 || count != e->field_count) return CROCO_BAD_VALUE;
    if (e->used == e->size || e->rows == CROCO_MAX_ROWS) return CROCO_FULL;
    w.to = e->memory + e->used;
    w.size = e->size - e->used;
    for (size_t i = 0; i < count; i++) {
        const croco_value *v = &values[i];
        if (v->kind == CROCO_NULL) put(&w, IS_NULL);
        else if (v->kind != e->fields[i].kind) return CROCO_BAD_VALUE;
        else if (v->kind != CROCO_TEXT) put_int(&w, v->bits);
        else if (is_short_utf8(v->text)) put_text(&w, v->text, strlen(v->text));
        else return CROCO_BAD_TEXT;
    }
    if (w.length > w.size) return CROCO_FULL;
    e->used += (size_t)w.length;
    e->rows++;
    return CROCO_OK;
}

void croco_next(croco_encoder *e) {
    e->seq += e->rows > 0;
    e->rows = 0;
    e->used = 0;
}

/* Summaries */

/* One field of the gathered readings, and a place in it. */
typedef struct {
    const croco_encoder *e;
    const croco_field *field;
    reader rest;
    uint16_t row; /* How many rows this pass has read. */
    item cell;    /* The last of them. n is its number, or the length of its text. */
    item least, greatest;
    uint16_t nulls;
    /* The dictionary, unless entry_count is past MAX_ENTRIES. */
    const uint8_t *entries[MAX_ENTRIES];
    uint8_t entry_lengths[MAX_ENTRIES], entry_count;
    uint16_t entry_bytes;
} column;

/* Moves to the next row. After the last it returns 0, and is ready for another pass. */
static int next_cell(column *c) {
    item other;
    if (c->row == c->e->rows) {
        c->row = 0;
        return 0;
    }
    if (c->row++ == 0) {
        c->rest.at = c->e->memory;
        c->rest.left = c->e->used;
    }
    for (uint8_t i = 0; i < c->e->field_count; i++) get(&c->rest, &c->e->fields[i] == c->field ? &c->cell : &other);
    if (c->cell.major == NEGATIVE) c->cell.n = ~c->cell.n;
    return 1;
}

static int next_value(column *c) {
    while (next_cell(c))
        if (c->cell.first != IS_NULL) return 1;
    return 0;
}

static int is_less(const croco_field *f, const item *a, const item *b) {
    if (f->kind == CROCO_TEXT) {
        const int order = memcmp(a->text, b->text, (size_t)(a->n < b->n ? a->n : b->n));
        return order < 0 || (order == 0 && a->n < b->n);
    }
    if (is_float(f)) return rank(as_double(f, a->n)) < rank(as_double(f, b->n));
    return (a->n ^ SIGN) < (b->n ^ SIGN);
}

/* Returns the number of the cell's entry in the dictionary, which it adds if it is new. */
static uint8_t entry_of(column *c) {
    const uint8_t length = (uint8_t)c->cell.n;
    uint8_t i = 0;
    if (c->entry_count > MAX_ENTRIES) return 0;
    for (; i < c->entry_count; i++)
        if (c->entry_lengths[i] == length && memcmp(c->entries[i], c->cell.text, length) == 0) return i;
    if (c->entry_count++ < MAX_ENTRIES) {
        c->entries[i] = c->cell.text;
        c->entry_lengths[i] = length;
        c->entry_bytes = (uint16_t)(c->entry_bytes + 1 + length);
    }
    return i;
}

static void open_column(column *c, const croco_encoder *e, const croco_field *f) {
    memset(c, 0, sizeof *c);
    c->e = e;
    c->field = f;
    c->least.first = c->greatest.first = IS_NULL;
    for (c->nulls = e->rows; next_value(c); c->nulls--) {
        if (c->nulls == e->rows || is_less(f, &c->cell, &c->least)) c->least = c->cell;
        if (c->nulls == e->rows || is_less(f, &c->greatest, &c->cell)) c->greatest = c->cell;
        if (f->kind == CROCO_TEXT) entry_of(c);
    }
}

static void put_value(writer *w, const croco_field *f, const item *cell) {
    if (cell->first == IS_NULL) put(w, IS_NULL);
    else if (f->kind == CROCO_TEXT) put_text(w, cell->text, (size_t)cell->n);
    else if (f->kind == CROCO_BOOL) put(w, cell->n ? IS_TRUE : IS_FALSE);
    else if (f->kind == CROCO_FLOAT) put_fixed(w, IS_SINGLE, cell->n, 4);
    else if (f->kind == CROCO_INT || f->kind == CROCO_TIME) put_int(w, cell->n);
    else put_fixed(w, IS_DOUBLE, as_double(f, cell->n), 8);
}

/* Returns e such that a double is its 53-bit significand * 2^e. */
static int exponent_of(uint64_t bits) {
    const int biased = biased_exponent(bits);
    return (biased ? biased : 1) - 1075;
}

/* Adds floats in fixed point, with the finest unit at which the sum cannot overflow. For n values
 * that errs by under n^2 * max|x| * 2^-61, besides one rounding: less than adding doubles may. */
static uint64_t sum_floats(column *c) {
    const int low = exponent_of(as_double(c->field, c->least.n)), high = exponent_of(as_double(c->field, c->greatest.n));
    const int unit = (low > high ? low : high) + bit_length((uint16_t)(c->e->rows - c->nulls)) - 10;
    uint64_t sum = 0;
    while (next_value(c)) {
        const uint64_t bits = as_double(c->field, c->cell.n);
        const int shift = unit - exponent_of(bits);
        uint64_t n = (bits & (BIT(52) - 1)) | (biased_exponent(bits) ? BIT(52) : 0);
        n = shift < 0 ? n << -shift : shift < 64 ? n >> shift : 0;
        sum += is_negative(bits) ? 0 - n : n;
    }
    return make_double(is_negative(sum), magnitude(sum), unit);
}

/* Writes the sum, or null if there is none or it overflows. */
static void put_sum(writer *w, column *c) {
    uint64_t sum = 0;
    int32_t carries = 0;
    int valid = is_number(c->field) && c->nulls < c->e->rows;
    if (valid && is_float(c->field)) {
        sum = sum_floats(c);
        valid = is_finite(sum);
    } else if (valid) {
        while (next_value(c)) {
            sum += c->cell.n;
            carries += (sum < c->cell.n) - is_negative(c->cell.n);
        }
        valid = carries == -is_negative(sum);
    }
    if (!valid) put(w, IS_NULL);
    else if (c->field->kind == CROCO_INT) put_int(w, sum);
    else put_fixed(w, IS_DOUBLE, is_float(c->field) ? sum : divide(sum, c->field->scale), 8);
}

/* Encodings */

typedef struct {
    uint64_t base, step;
    uint32_t size;
    uint8_t encoding, delta, width;
} packing;

/* Returns the narrowest packing of the numbers, or of their differences. */
static packing fit_numbers(column *c, uint8_t encoding, uint8_t delta) {
    packing p = {0, 0, 0, (uint8_t)(encoding + delta), delta, 0};
    uint64_t first = 0, previous = 0, low = ~(uint64_t)0, high = 0;
    for (int started = 0; next_value(c); started = 1) {
        const uint64_t n = (c->cell.n - previous) ^ SIGN; /* The flip makes signed order unsigned. */
        if (!started) first = c->cell.n;
        if (delta) previous = c->cell.n;
        if (delta && !started) continue;
        if (n < low) low = n;
        if (n > high) high = n;
    }
    if (low > high) low = high = SIGN;
    p.width = bit_length(high - low);
    p.step = delta ? low ^ SIGN : 0;
    p.base = delta ? first - p.step : low ^ SIGN;
    return p;
}

typedef struct {
    uint8_t byte, filled;
} bit_buffer;

static void put_bits(writer *w, bit_buffer *b, uint64_t code, uint8_t width) {
    for (; width > 0; width--, code >>= 1) {
        b->byte |= (uint8_t)((code & 1) << b->filled);
        if (++b->filled < 8) continue;
        put(w, b->byte);
        b->byte = b->filled = 0;
    }
}

static void end_bits(writer *w, bit_buffer *b) { put_bits(w, b, 0, (8 - b->filled) & 7); }

static void put_parameters(writer *w, const column *c, const packing *p) {
    if (p->encoding == DICTIONARY) {
        put_head(w, BYTES, c->entry_bytes);
        for (uint8_t i = 0; i < c->entry_count; i++) {
            put(w, c->entry_lengths[i]);
            put_bytes(w, c->entries[i], c->entry_lengths[i]);
        }
        return;
    }
    put_int(w, p->base);
    if (p->delta) put_int(w, p->step);
    if (c->field->kind == CROCO_DECIMAL) put_int(w, c->field->scale);
}

static void put_data(writer *w, column *c, const packing *p) {
    bit_buffer bits = {0, 0};
    uint64_t origin = p->base;
    put_head(w, p->encoding == PLAIN ? ARRAY : UINT, c->e->rows);
    if (p->encoding == PLAIN) {
        while (next_cell(c)) put_value(w, c->field, &c->cell);
        return;
    }
    put_int(w, p->width);
    put_parameters(w, c, p);
    put_head(w, BYTES, c->nulls ? ((uint32_t)c->e->rows + 7) / 8 : 0);
    while (c->nulls && next_cell(c)) put_bits(w, &bits, c->cell.first == IS_NULL, 1);
    end_bits(w, &bits);
    while (next_cell(c)) {
        const int null = c->cell.first == IS_NULL;
        put_bits(w, &bits, null ? 0 : p->encoding == DICTIONARY ? entry_of(c) : c->cell.n - origin - p->step, p->width);
        if (p->delta && !null) origin = c->cell.n;
    }
    end_bits(w, &bits);
}

/* Makes other the best if it is no larger. */
static void offer(column *c, packing *best, packing other) {
    writer counter = {NULL, 0, 0};
    put_data(&counter, c, &other);
    other.size = counter.length;
    if (best->size == 0 || other.size <= best->size + (best->encoding == PLAIN ? COMPACT_WORTH : 0)) *best = other;
}

/* The gateway limits what the dictionaries of a block expand to. Each field gets an equal share. */
static int dictionary_fits(const column *c) {
    const uint32_t expanded = (uint32_t)c->e->rows * (c->entry_bytes < 255 ? c->entry_bytes : 255);
    return c->entry_count > 0 && c->entry_count <= MAX_ENTRIES && expanded <= (16ul << 20) / c->e->field_count;
}

static packing choose_packing(column *c) {
    const croco_kind kind = c->field->kind;
    packing best = {0, 0, 0, PLAIN, 0, 0};
    offer(c, &best, best);
    if (kind == CROCO_TEXT) {
        const packing dictionary = {0, 0, 0, DICTIONARY, 0, bit_length((uint8_t)(c->entry_count - 1))};
        if (dictionary_fits(c)) offer(c, &best, dictionary);
    } else if (kind == CROCO_BOOL || is_float(c->field)) {
        offer(c, &best, fit_numbers(c, kind == CROCO_BOOL ? BOOLEANS : kind == CROCO_FLOAT ? SINGLES : DOUBLES, 0));
    } else {
        for (uint8_t delta = 0; delta <= 1; delta++)
            offer(c, &best, fit_numbers(c, kind == CROCO_DECIMAL ? DECIMALS : INTEGERS, delta));
    }
    return best;
}

/* Blocks */

static void put_column(writer *w, const croco_encoder *e, const croco_field *f, int with_data) {
    column c;
    packing p;
    open_column(&c, e, f);
    p = choose_packing(&c);
    put(w, ARRAY | 7);
    put_text(w, f->name, strlen(f->name));
    put_value(w, f, &c.least);
    put_value(w, f, &c.greatest);
    put_int(w, c.nulls);
    put_sum(w, &c);
    put_int(w, p.encoding);
    if (with_data) {
        put_head(w, BYTES, p.size);
        put_data(w, &c, &p);
    } else {
        put(w, IS_NULL);
    }
}

static croco_status put_block(const croco_encoder *e, int with_data, uint32_t hold, void *out, size_t size,
                              uint32_t *length) {
    writer w = {(uint8_t *)out, size, 0};
    *length = 0;
    if (e->rows == 0) return CROCO_EMPTY;
    put_head(&w, TAG, 55799);
    put_head(&w, ARRAY, hold ? 7 : 6);
    put_text(&w, "cb", 2);
    put_int(&w, 1);
    put_head(&w, UINT, e->boot);
    put_head(&w, UINT, e->seq);
    put_int(&w, e->rows);
    put_head(&w, ARRAY, e->field_count);
    for (uint8_t i = 0; i < e->field_count; i++) put_column(&w, e, &e->fields[i], with_data);
    if (hold) {
        put(&w, MAP | 1);
        put_text(&w, "hold", 4);
        put_int(&w, hold);
    }
    *length = w.length;
    return w.length > size ? CROCO_TOO_SMALL : CROCO_OK;
}

croco_status croco_write_block(const croco_encoder *e, void *out, size_t size, uint32_t *length) {
    return put_block(e, 1, 0, out, size, length);
}

croco_status croco_write_summary(const croco_encoder *e, uint32_t hold_seconds, void *out, size_t size,
                                 uint32_t *length) {
    return put_block(e, 0, hold_seconds, out, size, length);
}

/* Pulls and hints */

croco_status croco_parse_pull(const void *payload, size_t length, uint64_t *boot, uint64_t *seq) {
    reader r = {(const uint8_t *)payload, length};
    item array, first, second;
    if (!expect(&r, &array, ARRAY) || array.n != 2 || !expect(&r, &first, UINT) || !expect(&r, &second, UINT) || r.left)
        return CROCO_BAD_MESSAGE;
    *boot = first.n;
    *seq = second.n;
    return CROCO_OK;
}

static int is_key(const item *it, const char *key) {
    return it->major == TEXT && it->n == strlen(key) && memcmp(it->text, key, strlen(key)) == 0;
}

static int lower(int letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; }

/* A stream reads a field in any case, so a hint applies in any. */
static int names_field(const item *name, const croco_field *f) {
    if (name->n != strlen(f->name)) return 0;
    for (size_t i = 0; i < name->n; i++)
        if (lower(name->text[i]) != lower((uint8_t)f->name[i])) return 0;
    return 1;
}

/* Reads one end of a range as a rank, or as 0 for none. */
static int get_limit(reader *r, uint64_t *limit) {
    item it;
    uint64_t bits;
    *limit = 0;
    if (!get(r, &it)) return 0;
    if (it.major == UINT) bits = make_double(0, it.n, 0);
    else if (it.major == NEGATIVE) bits = make_double(1, it.n + (~it.n != 0), 0);
    else if (it.first == IS_HALF) bits = widen((uint32_t)it.n, 5, 10);
    else if (it.first == IS_SINGLE) bits = widen((uint32_t)it.n, 8, 23);
    else if (it.first == IS_DOUBLE) bits = it.n;
    else return it.first == IS_NULL;
    *limit = rank(bits);
    return (bits & ~SIGN) <= INFINITE;
}

static int get_ranges(reader *r, const croco_field *fields, croco_hint *hints, size_t count) {
    item map, name, pair;
    uint64_t low, high;
    if (!expect(r, &map, MAP)) return 0;
    while (map.n-- > 0) {
        if (!expect(r, &name, TEXT) || !expect(r, &pair, ARRAY) || pair.n != 2) return 0;
        if (!get_limit(r, &low) || !get_limit(r, &high)) return 0;
        for (size_t i = 0; i < count; i++) {
            if (!names_field(&name, &fields[i])) continue;
            if (low > hints[i].low) hints[i].low = low;
            if (high && (!hints[i].high || high < hints[i].high)) hints[i].high = high;
        }
    }
    return 1;
}

static int get_columns(reader *r, const croco_field *fields, croco_hint *hints, size_t count) {
    item array, name;
    if (!expect(r, &array, ARRAY)) return 0;
    for (size_t i = 0; i < count; i++) hints[i].unread = 1;
    while (array.n-- > 0) {
        if (!expect(r, &name, TEXT)) return 0;
        for (size_t i = 0; i < count; i++)
            if (names_field(&name, &fields[i])) hints[i].unread = 0;
    }
    return 1;
}

static int get_hints(reader r, const croco_field *fields, croco_hint *hints, size_t count) {
    item map, key;
    if (r.left == 0) return 1;
    if (!expect(&r, &map, MAP)) return 0;
    while (map.n-- > 0) {
        reader ahead = r;
        if (!get(&ahead, &key) || !skip(&r)) return 0;
        if (is_key(&key, "ranges") ? !get_ranges(&r, fields, hints, count)
            : is_key(&key, "columns") ? !get_columns(&r, fields, hints, count)
            : !skip(&r))
            return 0;
    }
    return r.left == 0;
}

croco_status croco_parse_hints(const croco_encoder *e, const void *payload, size_t length, croco_hint *hints,
                               size_t count) {
    const reader r = {(const uint8_t *)payload, length};
    if (count < e->field_count) return CROCO_TOO_SMALL;
    /* A pass over no fields only checks, so a bad message leaves the old hints. */
    if (!get_hints(r, e->fields, hints, 0)) return CROCO_BAD_MESSAGE;
    memset(hints, 0, e->field_count * sizeof *hints);
    get_hints(r, e->fields, hints, e->field_count);
    return CROCO_OK;
}

int croco_is_urgent(const croco_encoder *e, const croco_hint *hints, const croco_value *values, size_t count) {
    for (size_t i = 0; i < count && i < e->field_count; i++) {
        const croco_field *f = &e->fields[i];
        uint64_t x, doubt;
        if (values[i].kind != f->kind || !is_number(f)) continue;
        x = rank(as_double(f, values[i].bits));
        /* A large integer that rounds to a limit may be past it. */
        doubt = f->kind == CROCO_INT && magnitude(values[i].bits) > BIT(53);
        if (x - doubt < hints[i].low || (hints[i].high && x + doubt > hints[i].high)) return 1;
    }
    return 0;
}
