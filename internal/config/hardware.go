package config

import (
	"os"
	"path/filepath"
)

// NetworkID starts a hardware id that is an address, not a serial number.
const NetworkID = "net:"

// Hardware returns what tells the machine under root from another that runs a copy of its disk:
// the board's serial number, and the permanent addresses of its network hardware. A container has neither.
func Hardware(root string) (ids []string) {
	if serial := readIdentity(filepath.Join(root, "proc/device-tree/serial-number")); serial != "" {
		ids = append(ids, serial)
	}
	interfaces, _ := filepath.Glob(filepath.Join(root, "sys/class/net/*/device"))
	for _, device := range interfaces {
		dir := filepath.Dir(device)
		kind, _ := os.ReadFile(filepath.Join(dir, "addr_assign_type"))
		// A USB modem comes and goes, and all of a make may share one address.
		bus, _ := os.Readlink(filepath.Join(device, "subsystem"))
		if address := readIdentity(filepath.Join(dir, "address")); string(kind) == "0\n" && address != "" && filepath.Base(bus) != "usb" {
			ids = append(ids, NetworkID+address)
		}
	}
	return ids
}
