// Package suite is one black-box suite for this machine, the firmware images under QEMU, and a
// board over SSH. It carries the hwtest build tag: run `make hwtest`. It offers no API.
package suite
