/* Runs the commands of package conformance. On an AVR they are in flash, and answers go to the UART. */
#include <stdio.h>
#include <stdlib.h>

#include "crocoedge.h"

#ifdef __AVR__
#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
static const char script[] PROGMEM =
#include "script.inc"
    ;
static uint16_t script_at;
static int next_char(void) { return pgm_read_byte(&script[script_at++]); }
static void emit(char c) {
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = c;
}
#define MEMORY_BYTES 4000
#else
static int next_char(void) { return getchar(); }
static void emit(char c) { putchar(c); }
#define MEMORY_BYTES (1 << 20)
#endif

enum { FIELDS = 8 };
static croco_encoder encoder;
static croco_field fields[FIELDS];
static croco_hint hints[FIELDS];
static croco_value values[FIELDS];
static char names[FIELDS][32], texts[FIELDS][300], token[700];
static uint8_t *memory;
static size_t field_count, text_bytes;

static const char *word(void) {
    size_t length = 0;
    for (int c; (c = next_char()) > ' ' && length < sizeof token - 1;) token[length++] = (char)c;
    token[length] = 0;
    return token;
}

static unsigned digit(char c) { return (unsigned)(c <= '9' ? c - '0' : c - 'a' + 10); }

static uint64_t number(const char *hex) {
    uint64_t n = 0;
    while (*hex) n = n << 4 | digit(*hex++);
    return n;
}

static char *unhex(const char *hex, char *to) {
    for (hex++; *hex; hex += 2) *to++ = (char)(digit(hex[0]) << 4 | digit(hex[1]));
    return to;
}

static void say(const char *text) {
    while (*text) emit(*text++);
}

static void say_byte(uint8_t byte) {
    emit("0123456789abcdef"[byte >> 4]);
    emit("0123456789abcdef"[byte & 15]);
}

static void say_number(uint64_t n) {
    for (int shift = 56; shift >= 0; shift -= 8) say_byte((uint8_t)(n >> shift));
}

static int succeeded(croco_status status) {
    static const char *const faults[] = {"", "full", "small", "empty", "field", "value", "text", "message"};
    if (status != CROCO_OK) emit('!');
    say(faults[status]);
    return status == CROCO_OK;
}

static void start(void) {
    const uint64_t boot = number(word()), wanted = number(word());
    const size_t size = wanted ? (size_t)wanted : MEMORY_BYTES;
    field_count = (size_t)number(word());
    text_bytes = 0;
    for (size_t i = 0; i < field_count; i++) {
        fields[i].kind = (croco_kind)number(word());
        fields[i].scale = (uint8_t)number(word());
        *unhex(word(), names[i]) = 0;
        fields[i].name = names[i];
    }
    free(memory);
    memory = (uint8_t *)malloc(size);
    memset(hints, 0, sizeof hints);
    succeeded(croco_init(&encoder, boot, fields, field_count, memory, size));
}

static croco_value value(size_t i) {
    const char *given = word();
    const uint64_t n = *given == 'x' ? 0 : number(given);
    const uint32_t low = (uint32_t)n;
    float single;
    double wide;
    if (*given == '-') return croco_null();
    if (*given == 'x') {
        *unhex(given, texts[i]) = 0;
        text_bytes += 3 * strlen(texts[i]);
        return croco_text(texts[i]);
    }
    memcpy(&single, &low, sizeof single);
    switch (fields[i].kind) {
    case CROCO_TIME: return croco_time((int64_t)n);
    case CROCO_DECIMAL: return croco_decimal((int32_t)n);
    case CROCO_FLOAT: return croco_float(single);
    case CROCO_BOOL: return croco_bool((int)n);
    case CROCO_DOUBLE:
        memcpy(&wide, &n, sizeof wide); /* Where a double has 32 bits, so has n. */
        return croco_double(wide);
    default: return croco_int((int64_t)n);
    }
}

static void read_values(void) {
    for (size_t i = 0; i < field_count; i++) values[i] = value(i);
}

static croco_status write_to(int summary, uint32_t hold, uint8_t *out, size_t size, uint32_t *length) {
    return summary ? croco_write_summary(&encoder, hold, out, size, length)
                   : croco_write_block(&encoder, out, size, length);
}

/* Each buffer is allocated at its exact size, so that the sanitizer sees one byte too many. */
static void write_block(int summary, uint32_t hold) {
    uint32_t needed, length;
    size_t name_bytes = 0;
    const croco_status measured = write_to(summary, hold, NULL, 0, &needed);
    if (measured != CROCO_TOO_SMALL) {
        succeeded(measured);
        return;
    }
    for (size_t i = 0; i < field_count; i++) name_bytes += strlen(names[i]);
    if (needed > CROCO_BLOCK_BYTES(encoder.rows, field_count, name_bytes + text_bytes)) say("!bound");
    for (size_t size = (size_t)needed - 1; size <= needed; size++) {
        uint8_t *out = (uint8_t *)malloc(size);
        const croco_status status = write_to(summary, hold, out, size, &length);
        if (length != needed || status != (size < needed ? CROCO_TOO_SMALL : CROCO_OK)) say("!size");
        for (size_t i = 0; status == CROCO_OK && i < length; i++) {
            say_byte(out[i]);
            if (i % 64 == 63) emit('\n');
        }
        free(out);
    }
}

static void receive(char command) {
    const size_t length = strlen(word()) / 2;
    char *payload = (char *)malloc(length);
    uint64_t boot, seq;
    unhex(token, payload);
    if (command == 'H' && succeeded(croco_parse_hints(&encoder, payload, length, hints, field_count))) {
        for (size_t i = 0; i < field_count; i++) emit(hints[i].unread ? '0' : '1');
    } else if (command == 'P' && succeeded(croco_parse_pull(payload, length, &boot, &seq))) {
        say_number(boot);
        say_number(seq);
    }
    free(payload);
}

int main(void) {
#ifdef __AVR__
    UCSR0B = _BV(TXEN0);
#endif
    for (char command; (command = *word()) != 0; say(";\n")) {
        if (command == 'A' || command == 'U') read_values();
        switch (command) {
        case 'F': start(); break;
        case 'A': succeeded(croco_add(&encoder, values, field_count)); break;
        case 'U': emit(croco_is_urgent(&encoder, hints, values, field_count) ? '1' : '0'); break;
        case 'B': write_block(0, 0); break;
        case 'S': write_block(1, (uint32_t)number(word())); break;
        case 'N': croco_next(&encoder); break;
        default: receive(command);
        }
    }
    free(memory);
#ifdef __AVR__
    cli(); /* The simulator ends at a sleep that nothing can wake. */
    sleep_mode();
#endif
    return 0;
}
