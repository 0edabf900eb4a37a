// Stands in for as much of the ESP32's Arduino core as the sketch uses.
#include <stdint.h>

struct WiFiClient {};
struct {
  void begin(const char *, const char *) {}
} WiFi;

inline void configTime(long, int, const char *) {}
inline uint32_t esp_random() { return 0; }
inline uint32_t analogReadMilliVolts(uint8_t) { return 0; }
inline unsigned long millis() { return 0; }
inline void delay(uint32_t) {}
int main() {}
