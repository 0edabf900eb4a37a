// Stands in for as much of the MQTT library as the sketch uses.
struct WiFiClient;

struct MQTTClient {
  explicit MQTTClient(int) {}
  void begin(const char *, WiFiClient &) {}
  void onMessageAdvanced(void (*)(MQTTClient *, char[], char[], int)) {}
  bool connect(const char *) { return false; }
  bool subscribe(const char *, int) { return false; }
  bool publish(const char *, const char *, int, bool, int) { return false; }
  bool loop() { return false; }
};
