// An ESP32 reads a TMP36 every ten seconds. It sends a block of 60 readings, or a shorter one
// at once if the gateway's hints say that a reading may raise an alert.
// MQTT.h is the library "MQTT" (256dpi/arduino-mqtt), which can publish at QoS 1.
#include <MQTT.h>
#include <WiFi.h>
#include <crocoedge.h>
#include <time.h>

const char *const NETWORK = "your-network", *const PASSWORD = "your-password", *const GATEWAY = "gateway.local";
const int SENSOR_PIN = 34, ROWS = 60, FIELDS = 2;

const croco_field fields[FIELDS] = {{"ts", CROCO_TIME, 0}, {"temp", CROCO_DECIMAL, 1}};
uint8_t memory[CROCO_MEMORY_BYTES(ROWS, FIELDS, 0)];
uint8_t block[CROCO_BLOCK_BYTES(ROWS, FIELDS, sizeof "ts" + sizeof "temp")];
uint32_t unsent;  // The length of a block that the broker has not acknowledged.
croco_encoder encoder;
croco_hint hints[FIELDS];
bool urgent;
unsigned long lastReading;

WiFiClient network;
MQTTClient mqtt(sizeof block + 64);

void onHints(MQTTClient *, char[], char payload[], int length) {
  croco_parse_hints(&encoder, payload, length, hints, FIELDS);
}

void setup() {
  WiFi.begin(NETWORK, PASSWORD);
  configTime(0, 0, GATEWAY);
  mqtt.begin(GATEWAY, network);
  mqtt.onMessageAdvanced(onHints);
  const uint64_t boot = (uint64_t)esp_random() << 32 | esp_random();
  croco_init(&encoder, boot, fields, FIELDS, memory, sizeof memory);
}

void measure() {
  const int32_t tenths = (int32_t)analogReadMilliVolts(SENSOR_PIN) - 500;
  const croco_value reading[FIELDS] = {croco_time(time(nullptr)), croco_decimal(tenths)};
  // While the gateway is out of reach, readings past ROWS are dropped.
  if (encoder.rows < ROWS && croco_add(&encoder, reading, FIELDS) == CROCO_OK) {
    urgent = urgent || croco_is_urgent(&encoder, hints, reading, FIELDS);
  }
}

// A block is tried again as the same bytes, so that the gateway can tell a repeat.
void sendBlock() {
  if (!unsent && (urgent || encoder.rows == ROWS)) {
    croco_write_block(&encoder, block, sizeof block, &unsent);
    croco_next(&encoder);
    urgent = false;
  }
  if (unsent && mqtt.publish("sensors/cellar/env", (const char *)block, (int)unsent, false, 1)) unsent = 0;
}

void loop() {
  if (!mqtt.loop() && mqtt.connect("cellar")) mqtt.subscribe("crocoedge/hints/readings", 1);
  if (millis() - lastReading >= 10000) {
    lastReading = millis();
    measure();
  }
  sendBlock();
  delay(100);
}
