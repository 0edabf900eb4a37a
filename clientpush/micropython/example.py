"""An ESP32 reports its own temperature. The network must be up and the clock set."""

import os
import time

import esp32
from umqtt.simple import MQTTClient

import crocoedge as ce


def main() -> None:
    boot = int.from_bytes(os.urandom(8), "big")
    encoder = ce.Encoder(boot, [ce.Field("ts", ce.TIME), ce.Field("temp", ce.DECIMAL, 1)])
    client = MQTTClient("cellar", "gateway.local")
    device = ce.Device(
        client.publish, "sensors/cellar/env", "readings", encoder, max_age=600, hold=3600
    )
    client.set_callback(device.on_message)
    connected = False
    while True:
        try:
            device.add(ce.now(), (esp32.raw_temperature() - 32) / 1.8)
        except (OSError, ce.Full):
            connected = False
        try:
            if not connected:
                client.connect()
                for topic in device.subscriptions:
                    client.subscribe(topic)
                connected = True
            client.check_msg()
            device.poll()
        except OSError:
            connected = False
        time.sleep(5)


if __name__ == "__main__":
    main()
