package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestOutputsMergeAcrossSourcesAndSpellings(t *testing.T) {
	inTree(t, map[string]string{
		"etc/c.toml": "gateway = 'gw1'\n[outputs.My-Hook]\nurl = 'https://h/{gateway}'\ntoken_file = 'token'\n[outputs.b]\nurl = 'mqtts://h'\npassword_file = 'gone'",
		"etc/token":  "hush\n",
	})
	c := mustLoad(t, Sources{File: "etc/c.toml", Environ: []string{"CROCOEDGE_OUTPUTS_MY_HOOK_CONNECT=On-Demand", "CROCOEDGE_OUTPUTS_B_PASSWORD=word"}})
	var got []string
	for _, o := range c.Outputs {
		got = append(got, fmt.Sprintf("%s %s %v %s%s %d", o.Name, o.URL, o.OnDemand, o.Token, o.Password, o.MaxBacklog/DefaultBacklog))
	}
	same(t, strings.Join(got, "; "), "b mqtts://h false word 1; My-Hook https://h/gw1 true hush 1")
}

func TestOutputNames(t *testing.T) {
	inTree(t, nil)
	for name, fault := range map[string]string{"Local": "the output local is mqtt.broker", "_replay": "cannot name an output", "a/b": "cannot name an output"} {
		if _, err := load(Sources{Set: []string{"outputs." + name + ".url=tcp://h"}}, "."); err == nil || !strings.Contains(err.Error(), fault) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}
