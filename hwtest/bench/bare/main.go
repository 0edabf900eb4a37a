// Command bare is the least that an agent can do: it reads one number of each message, passes on
// those over 80 as alerts, and keeps nothing. Its argument is the broker's URL.
package main

import (
	"bytes"
	"log"
	"os"
	"strconv"
	"strings"

	paho "github.com/eclipse/paho.mqtt.golang"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: bare tcp://HOST:PORT")
	}
	client := paho.NewClient(paho.NewClientOptions().AddBroker(os.Args[1]).SetClientID("bare").SetCleanSession(false))
	await(client.Connect())
	await(client.Subscribe("sensors/+/env", 1, check))
	select {}
}

func await(token paho.Token) {
	if token.Wait(); token.Error() != nil {
		log.Fatal(token.Error())
	}
}

func check(client paho.Client, m paho.Message) {
	_, rest, _ := bytes.Cut(m.Payload(), []byte(`"temp":`))
	number, _, _ := bytes.Cut(rest, []byte(","))
	if temp, _ := strconv.ParseFloat(string(number), 64); temp > 80 {
		// A handler must not wait for the client's own queue.
		go client.Publish("alerts/"+strings.Split(m.Topic(), "/")[1], 1, false, m.Payload())
	}
}
