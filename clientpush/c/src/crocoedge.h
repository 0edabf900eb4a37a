/* Writes crocoedge blocks: many readings in one MQTT message, with a summary of each column.
 *
 * All memory is the caller's, and nothing is written past the sizes given. There is no
 * floating-point arithmetic, so every board writes the same bytes and its summaries are true.
 * A call that fails changes nothing but its output buffer. Nothing here touches the network,
 * and an encoder is not safe for concurrent use.
 */
#ifndef CROCOEDGE_H
#define CROCOEDGE_H

#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CROCO_MAX_ROWS 65535u
#define CROCO_MAX_FIELDS 64u
#define CROCO_MAX_TEXT 255u /* Bytes in a name or a text value. */
#define CROCO_MAX_SCALE 9u

/* Sizes that are enough for any values. text_bytes adds up the names and, for each
 * text field, (rows + 2) times its longest value. Most readings take far less. */
#define CROCO_MEMORY_BYTES(rows, fields, text_bytes) (9ul * (rows) * (fields) + (text_bytes))
#define CROCO_BLOCK_BYTES(rows, fields, text_bytes) \
    (42ul + 50ul * (fields) + CROCO_MEMORY_BYTES(rows, fields, text_bytes))

typedef enum {
    CROCO_OK,
    CROCO_FULL,       /* The reading does not fit: send the block and call croco_next. */
    CROCO_TOO_SMALL,  /* The output buffer is too small. */
    CROCO_EMPTY,      /* There are no readings to write. */
    CROCO_BAD_FIELD,  /* Too many fields or none, a repeated name, or a bad kind or scale. */
    CROCO_BAD_VALUE,  /* The values are not one for each field, of its kind or null. */
    CROCO_BAD_TEXT,   /* A name or value is too long, or is not UTF-8. */
    CROCO_BAD_MESSAGE /* A pull or hints message is malformed. */
} croco_status;

typedef enum {
    CROCO_NULL, /* For values only. */
    CROCO_TIME,
    CROCO_INT,
    CROCO_DECIMAL,
    CROCO_FLOAT,
    CROCO_DOUBLE,
    CROCO_BOOL,
    CROCO_TEXT
} croco_kind;

typedef struct {
    const char *name; /* As in JSON, with nested fields joined by dots. */
    croco_kind kind;
    uint8_t scale; /* Digits after the point for CROCO_DECIMAL, and otherwise 0. */
} croco_field;

/* Make a value with one of the functions below. */
typedef struct {
    uint64_t bits;
    const char *text;
    croco_kind kind;
} croco_value;

croco_value croco_null(void);
croco_value croco_time(int64_t since_1970); /* In s, ms, us or ns; keep to one. */
croco_value croco_int(int64_t n);
croco_value croco_decimal(int32_t scaled); /* 2157 is 21.57 at scale 2. */
croco_value croco_float(float x);          /* NaN and the infinities are null. */
croco_value croco_double(double x);        /* Likewise. */
croco_value croco_bool(int truth);
croco_value croco_text(const char *utf8); /* croco_add copies it. NULL is null. */

typedef struct {
    uint64_t boot;
    uint64_t seq;  /* Numbers the block being gathered. Set it to resume after a restart. */
    uint16_t rows; /* Read only. The rest is private. */
    uint8_t field_count;
    const croco_field *fields;
    uint8_t *memory;
    size_t size, used;
} croco_encoder;

/* Prepares an encoder that gathers readings in memory. It and fields must outlive the encoder.
 * The gateway drops a block whose topic, boot and seq it has seen, so boot must change
 * whenever seq starts again. */
croco_status croco_init(croco_encoder *e, uint64_t boot, const croco_field *fields, size_t field_count,
                        void *memory, size_t size);

/* Adds a reading, whole or not at all. */
croco_status croco_add(croco_encoder *e, const croco_value *values, size_t count);

/* Writes the readings as a block, and keeps them. *length is the block's size, also after
 * CROCO_TOO_SMALL, so a NULL out with size 0 measures it. */
croco_status croco_write_block(const croco_encoder *e, void *out, size_t size, uint32_t *length);

/* Writes the block without its data. Sending it promises to send the block itself if it is
 * pulled within hold_seconds. With 0 the gateway assumes one day. */
croco_status croco_write_summary(const croco_encoder *e, uint32_t hold_seconds, void *out, size_t size,
                                 uint32_t *length);

/* Drops the readings and starts the next block. With no readings it does nothing. */
void croco_next(croco_encoder *e);

/* Reads a message from crocoedge/pull/<topic>. */
croco_status croco_parse_pull(const void *payload, size_t length, uint64_t *boot, uint64_t *seq);

/* What the gateway says of one field. All zeros means no hints. */
typedef struct {
    uint64_t low, high; /* Private. */
    uint8_t unread;     /* The stream does not read the field, so null will do. */
} croco_hint;

/* Reads a message from crocoedge/hints/<stream> into one hint for each field. An empty one clears them. */
croco_status croco_parse_hints(const croco_encoder *e, const void *payload, size_t length, croco_hint *hints,
                               size_t count);

/* Reports whether a reading is outside the hinted ranges, and so must be sent at once, with its data.
 * hints and values have count entries each. */
int croco_is_urgent(const croco_encoder *e, const croco_hint *hints, const croco_value *values, size_t count);

#ifdef __cplusplus
}
#endif

#endif
